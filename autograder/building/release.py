"""Makes a released notebook from its source with nbgrader's own steps, and looks for an author's slips."""

import contextlib
import copy
import json
import logging
import re
from collections.abc import Iterator, Mapping
from typing import Any

from autograder.course import Course
from autograder.errors import Refusal
from autograder.notebooks.cells import text_of
from autograder.notebooks.lesson import Lesson, Role
from autograder.notebooks.reference import REGION

REGIONS = {"SOLUTION": "solution", "HIDDEN TESTS": "grade", "MARK SCHEME": "task"}
SHORTEST_SECRET = 16  # characters without spaces; less than that occurs by chance


def read_source(where: str, content: bytes) -> dict[str, Any]:
    try:
        notebook = json.loads(content)
        for index, cell in enumerate(notebook["cells"]):
            cell.setdefault("id", f"cell-{index}")  # Or nbformat draws one at random, and no two builds agree.
            cell["source"] = text_of(cell["source"])
            cell.setdefault("metadata", {})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"{where} is not a readable notebook: {error}") from None
    language = notebook.setdefault("metadata", {}).get("kernelspec", {}).get("language", "python")
    if language != "python":
        raise Refusal(f"{where} is a notebook in {language}; Set 16 runs only Python.")
    return {**notebook, "nbformat_minor": 5}


def _slips(cell: dict[str, Any], seen: set[str]) -> Iterator[str]:
    marking = cell["metadata"].get("nbgrader", {})
    for region, kind in REGIONS.items():
        markers = re.findall(rf"(BEGIN|END) {region}", cell["source"])
        if markers != ["BEGIN", "END"] * (len(markers) // 2):
            yield f"a {region} region is left open, or has no beginning"
        elif markers and not (marking.get(kind) or (kind == "task" and marking.get("grade"))):
            yield f"it has a {region} region, but is not marked as a {kind} cell"
    if any(marking.get(kind) for kind in ("grade", "solution", "locked", "task")):
        if not re.fullmatch(r"[\w-]+", marking.get("grade_id", ""), re.ASCII):
            yield "it needs an id of letters, digits, - and _"
        elif marking["grade_id"] in seen:
            yield "an earlier cell has the same id"
        seen.add(marking.get("grade_id", ""))
    if (marking.get("grade") or marking.get("task")) and not isinstance(marking.get("points"), int | float):
        yield "it is graded, but has no points"
    if cell["cell_type"] != "code" and not marking.get("task") and marking.get("grade") != marking.get("solution"):
        yield "a written answer must be a manually graded answer, if only for 0 points"


def release(course: Course, name: str, where: str, source: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """The released notebook, and the text and checksum of each cell from which something was hidden."""
    seen: set[str] = set()
    for number, cell in enumerate(source["cells"], 1):
        for slip in _slips(cell, seen):
            grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id")
            raise Refusal(f"{where}, cell {number}{f' (`{grade_id}`)' if grade_id else ''}: {slip}.")

    import nbformat
    from nbgrader.converters import GenerateAssignment
    from nbgrader.preprocessors import SaveCells
    from traitlets import import_item

    notebook = nbformat.from_dict(copy.deepcopy(source))
    resources = {"metadata": {"path": str(course.source(name))}, "nbgrader": {"assignment": name}}
    silent = logging.Logger("nbgrader")
    silent.addHandler(logging.NullHandler())
    full: dict[str, Any] = {}
    with contextlib.chdir(course.root):
        for step in course.setting("GenerateAssignment", "preprocessors", GenerateAssignment.preprocessors.default()):
            step = import_item(step) if isinstance(step, str) else step
            if step is SaveCells:  # What it would put into the gradebook.
                full = {
                    cell.metadata.nbgrader.grade_id: cell for cell in copy.deepcopy(notebook.cells) if _checksum(cell)
                }
                continue
            try:
                notebook, resources = step(config=course.config, log=silent)(notebook, resources)
            except Exception as error:
                raise Refusal(f"{where}: nbgrader's step {step.__name__} failed: {error}") from None
    own_ids, hidden = {cell["id"] for cell in source["cells"]}, {}
    for index, cell in enumerate(notebook.cells):
        cell["id"] = cell["id"] if cell.get("id") in own_ids else f"shared-{index}"
        own_ids.discard(cell["id"])
        if _checksum(cell) and (whole := full.get(cell.metadata.nbgrader.grade_id, cell)).source != cell.source:
            hidden[cell.metadata.nbgrader.grade_id] = {"source": whole.source, "checksum": _checksum(whole)}
    return (nbformat.v4.writes(notebook) + "\n").encode(), hidden


def _checksum(cell: Any) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("checksum")


def _squeezed(text: str) -> str:
    return re.sub(r"#.*|\s+", "", text)


def refuse_marked_files(where: str, files: Mapping[str, bytes]) -> None:
    """Stops a build that would release a file with solution regions, or with checks."""
    for name, content in files.items():
        if re.search(rb"BEGIN (SOLUTION|HIDDEN TESTS)|autograder\.authoring", content):
            raise Refusal(f"{where}: the file {name} beside it holds solutions or checks, and would be released.")


def refuse_leaks(where: str, lesson: Lesson, files: Mapping[str, bytes], hints: Mapping[str, str]) -> None:
    """Stops a build that would show a solution to students."""
    places = {
        f"cell {number} (`{part.grade_id or part.id}`)": part.source for number, part in enumerate(lesson.parts, 1)
    }
    refuse_marked_files(where, files)
    places |= {f"the file {name}": content.decode(errors="ignore") for name, content in files.items()}
    visible = {place: re.sub(r"\s+", "", text) for place, text in {**places, **hints}.items()}
    for part in lesson.parts:
        if part.role is Role.ANSWER and part.kind == "code":
            for region in [found[2] for found in REGION.finditer(part.solution)] or [part.solution]:
                secret = _squeezed(region).removeprefix("return")
                for place, text in visible.items():
                    if len(secret) >= SHORTEST_SECRET and secret in text:
                        raise Refusal(f"{where}: the solution of `{part.grade_id}` can be read in {place}.")
