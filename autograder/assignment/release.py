"""Makes a released notebook from its source, with nbgrader's own steps."""

import contextlib
import copy
import logging
import re
from typing import Any

from autograder.assignment.source import Source
from autograder.errors import Refusal
from autograder.settings import Course

REGIONS = {"SOLUTION": "solution", "HIDDEN TESTS": "grade", "MARK SCHEME": "task"}


def silent_log() -> logging.Logger:
    """For nbgrader's classes, which report each file, and raise whatever matters."""
    log = logging.Logger("nbgrader")
    log.addHandler(logging.NullHandler())
    return log


def _slip(cell: dict[str, Any], earlier_ids: set[str]) -> str | None:
    """What the author got wrong in a cell, if anything."""
    marking = cell["metadata"].get("nbgrader", {})
    for region, kind in REGIONS.items():
        markers = re.findall(rf"(BEGIN|END) {region}", cell["source"])
        if markers != ["BEGIN", "END"] * (len(markers) // 2):
            return f"a {region} region is left open, or has no beginning"
        if markers and not (marking.get(kind) or (kind == "task" and marking.get("grade"))):
            return f"it has a {region} region, but is not marked as a {kind} cell"
    if any(marking.get(kind) for kind in ("grade", "solution", "locked", "task")):
        if not re.fullmatch(r"[\w-]+", marking.get("grade_id", ""), re.ASCII):
            return "it needs an id of letters, digits, - and _"
        if marking["grade_id"] in earlier_ids:
            return "an earlier cell has the same id"
        earlier_ids.add(marking["grade_id"])
    is_graded = marking.get("grade") or marking.get("task")
    if is_graded and not isinstance(marking.get("points"), int | float):
        return "it is graded, but has no points"
    is_text = cell["cell_type"] != "code" and not marking.get("task")
    if is_text and marking.get("grade") != marking.get("solution"):
        return "a written answer must be a manually graded answer, if only for 0 points"
    return None


def _refuse_slips(where: str, cells: list[dict[str, Any]]) -> None:
    earlier_ids: set[str] = set()
    for number, cell in enumerate(cells, 1):
        if slip := _slip(cell, earlier_ids):
            grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id")
            label = f" (`{grade_id}`)" if grade_id else ""
            raise Refusal(f"{where}, cell {number}{label}: {slip}.")


def _checksummed(notebook: Any) -> dict[str, Any]:
    """The cells that nbgrader keeps track of, by grade id."""
    cells = {}
    for cell in notebook.cells:
        if cell.metadata.get("nbgrader", {}).get("checksum"):
            cells[cell.metadata.nbgrader.grade_id] = cell
    return cells


def _run_steps(course: Course, source: Source, file: str) -> tuple[Any, dict[str, Any]]:
    """The released notebook, and its cells as nbgrader would put them into the gradebook."""
    import nbformat
    from nbgrader.converters import GenerateAssignment
    from nbgrader.preprocessors import SaveCells
    from traitlets import import_item

    notebook = nbformat.from_dict(copy.deepcopy(source.notebooks[file]))
    resources = {"metadata": {"path": str(source.folder)}, "nbgrader": {"assignment": source.name}}
    usual = GenerateAssignment.preprocessors.default()
    full_cells: dict[str, Any] = {}
    for step in course.setting("GenerateAssignment", "preprocessors", usual):
        if isinstance(step, str):
            step = import_item(step)
        if step is SaveCells:
            full_cells = copy.deepcopy(_checksummed(notebook))
            continue
        try:
            with contextlib.chdir(course.root):
                preprocessor = step(config=course.config, log=silent_log())
                notebook, resources = preprocessor(notebook, resources)
        except Exception as error:
            where = source.where(file)
            raise Refusal(f"{where}: nbgrader's step {step.__name__} failed: {error}") from None
    return notebook, full_cells


def released_notebook(course: Course, source: Source, file: str) -> tuple[bytes, dict[str, Any]]:
    """The notebook, and the text and checksum of each cell from which something was hidden."""
    import nbformat

    source_cells = source.notebooks[file]["cells"]
    _refuse_slips(source.where(file), source_cells)
    notebook, full_cells = _run_steps(course, source, file)

    unused_ids = {cell["id"] for cell in source_cells}
    for index, cell in enumerate(notebook.cells):
        if cell.get("id") not in unused_ids:
            cell["id"] = f"shared-{index}"
        unused_ids.discard(cell["id"])
    hidden = {}
    for grade_id, cell in _checksummed(notebook).items():
        full = full_cells.get(grade_id, cell)
        if full.source != cell.source:
            hidden[grade_id] = {"source": full.source, "checksum": full.metadata.nbgrader.checksum}
    return (nbformat.v4.writes(notebook) + "\n").encode(), hidden
