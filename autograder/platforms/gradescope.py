"""What runs in Gradescope's container: grades one submission, and writes results.json.

It imports nothing that needs nbgrader, which is not installed there.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from autograder.batch.job import Job, grade
from autograder.course import write
from autograder.errors import Ungradable
from autograder.limits import Limits
from autograder.marking.result import AWAITS_MARK, Mark, Outcome, Result
from autograder.notebooks.files import read_folder
from autograder.notebooks.lesson import Assignment, Role
from autograder.pages.markup import number, plain
from autograder.sandbox import launch
from autograder.sandbox.confine import Mode
from autograder.selfcheck import PASSED

# Inside the zip.
BUNDLE, SOURCE, SOLUTION = "assignment.json", "assignment", "solution"
UNFINISHED = "The grader was stopped before it finished, perhaps for lack of time or memory."
AS_TEXT = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}


class Bundle(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A built assignment, in a form that does not depend on the machine that built it."""

    assignment: Assignment
    limits: Limits


def automatic_points(assignment: Assignment) -> float:
    """What the autograder can award. The rest is for a person to mark, in Gradescope's own questions."""
    return sum(part.points or 0 for lesson in assignment.lessons for part in lesson.parts if part.role is Role.TEST)


def _tests(assignment: Assignment, result: Result) -> list[tuple[str, Mark]]:
    """The marks of the test cells, each with the name that Gradescope shows."""
    return [
        (f"{sheet.name}: {mark.title}" if len(result.sheets) > 1 else mark.title, mark)
        for lesson, sheet in zip(assignment.lessons, result.sheets, strict=True)
        for mark in sheet.marks
        if any(part.grade_id == mark.grade_id and part.role is Role.TEST for part in lesson.parts)
    ]


def _test(name: str, mark: Mark) -> dict[str, Any]:
    text = str(mark.verdict).strip() or f"{mark.verdict.status.capitalize()}."
    shown = {"name": plain(name).replace("`", ""), "max_score": mark.points, "output": plain(text)}
    if mark.score is None:
        return shown
    return {**shown, "score": mark.score, "status": "passed" if mark.verdict.status == PASSED else "failed"}


def without_a_mark(cause: str) -> dict[str, Any]:
    """Gradescope's format has no word for "no mark". It does allow an empty list of tests, and then no score."""
    text = (
        f"This could not be graded, which is not a zero.\n{cause}\nHand in the notebook again, or ask your instructor."
    )
    return {"output": plain(text), "tests": [], "extra_data": {"status": Outcome.UNGRADABLE}, **AS_TEXT}


def results(assignment: Assignment, result: Result) -> dict[str, Any]:
    """A result in Gradescope's format."""
    if result.outcome is not Outcome.GRADED:
        return without_a_mark(result.cause)
    tests = _tests(assignment, result)
    score, possible = sum(mark.score or 0 for _, mark in tests), automatic_points(assignment)
    lines = [f"{assignment.name}: {number(score)} of {number(possible)} points from the automatic checks."]
    awaiting = sum(mark.points for _, mark in tests if mark.score is None)
    if by_hand := round(assignment.points - possible + awaiting, 6):
        lines += [f"Points that your instructor marks: {number(by_hand)}."]
    if notes := [note for sheet in result.sheets for note in sheet.notes]:
        lines += ["", "Notes from the grader:", *(f"- {note}" for note in notes)]
    return {
        "score": round(score, 6),
        "output": plain("\n".join(lines)),
        "tests": [_test(name, mark) for name, mark in tests],
        "extra_data": {"status": AWAITS_MARK if awaiting else Outcome.GRADED},
        **AS_TEXT,
    }


def _grade(source: Path, folder: Path) -> tuple[Assignment, Result]:
    bundle = Bundle.model_validate_json((source / BUNDLE).read_bytes())
    job = Job(replace(bundle.assignment, folder=source / SOURCE), bundle.limits, Mode.OTHER_USER)
    try:
        files = read_folder(folder, job.limits)
    except Ungradable as error:
        return job.assignment, Result(Outcome.UNGRADABLE, job.basis(str(error)), str(error))
    launch.warm_up(job.assignment.imports)
    return job.assignment, grade(job, files).result


def grade_submission(root: Path) -> None:
    path = root / "results" / "results.json"
    write(path, json.dumps(without_a_mark(UNFINISHED)))  # This stands if the container is killed.
    found = results(*_grade(root / "source", root / "submission"))
    write(path, json.dumps(found, indent=1))
    print(found["output"])  # Only instructors see it.


def prove_solution(root: Path) -> None:
    assignment, result = _grade(root / "source", root / "source" / SOLUTION)
    if result.outcome is not Outcome.GRADED:
        sys.exit(f"set16: the solution cannot be graded here. {result.cause}")
    for name, mark in _tests(assignment, result):
        if mark.verdict.status != PASSED:
            sys.exit(f"set16: the solution does not pass {name!r} here. {mark.verdict.detail}")
    print(f"The solution gets all {number(automatic_points(assignment))} points of the automatic checks.")


if __name__ == "__main__":
    (prove_solution if "--solution" in sys.argv[2:] else grade_submission)(Path(sys.argv[1]))
