"""Looks for a solution or a check in what students are to get."""

import re
from collections.abc import Iterator, Mapping

from autograder.assignment import selfcheck_files
from autograder.assignment.model import Assignment
from autograder.assignment.reference import REGION
from autograder.compare.selfcheck import EXAMPLES_FILE
from autograder.errors import Refusal
from autograder.notebook.lesson import Lesson, Role

SHORTEST_SECRET = 16  # characters without spaces; less than that occurs by chance
MARKERS = (b"BEGIN SOLUTION", b"BEGIN HIDDEN TESTS", b"autograder.authoring")


def refuse_leaks(assignment: Assignment, folder: str) -> None:
    lesson = assignment.lessons[0]
    where = folder + lesson.file
    for name, content in assignment.files.items():
        if any(marker in content for marker in MARKERS):
            raise Refusal(
                f"{where}: the file {name} beside it holds solutions or checks, "
                "and would be released."
            )
    # An ordinary test may repeat a solution's expression. nbgrader allows it, and `verify` says so.
    if assignment.checks is None:
        return
    places = {}
    for name, hint in selfcheck_files.hints(assignment.files[EXAMPLES_FILE]):
        places[f"the hint of {name!r} in checks.py"] = hint
    for name, content in assignment.files.items():
        if name not in (selfcheck_files.MODULE, EXAMPLES_FILE):
            places[f"the file {name}"] = content.decode(errors="ignore")
    if leak := next(readable_solutions(lesson, places), None):
        raise Refusal(f"{where}: {leak}")


def readable_solutions(lesson: Lesson, other_places: Mapping[str, str]) -> Iterator[str]:
    """A sentence for each solution that can be read in a released cell, or in those texts."""
    places = {}
    for number, cell in enumerate(lesson.cells, 1):
        places[f"cell {number} ({cell.label})"] = cell.source
    places.update(other_places)
    visible = {place: "".join(text.split()) for place, text in places.items()}

    for cell in lesson.with_role(Role.ANSWER):
        if cell.kind != "code":
            continue
        regions = [found[2] for found in REGION.finditer(cell.solution)]
        for region in regions or [cell.solution]:
            secret = re.sub(r"#.*|\s+", "", region).removeprefix("return")
            for place, text in visible.items():
                if len(secret) >= SHORTEST_SECRET and secret in text:
                    yield f"the solution of `{cell.grade_id}` can be read in {place}."
