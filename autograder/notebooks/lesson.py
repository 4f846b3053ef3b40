"""A built assignment: all that is needed to grade a submission, as plain values that can cross a network."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.notebooks.cells import text_of
from autograder.notebooks.code import analyse


class Role(enum.Enum):
    GIVEN = enum.auto()
    ILLUSTRATION = enum.auto()
    ANSWER = enum.auto()
    TEST = enum.auto()


@dataclass(frozen=True)
class Part:
    """One cell of a released notebook."""

    role: Role
    kind: str
    source: str  # as released
    full_source: str  # with its hidden tests or marking scheme
    solution: str  # as the author wrote it
    id: str
    metadata: dict[str, Any]  # with the checksum of the full source
    names: frozenset[str]  # what an answer must define for later cells

    @property
    def marking(self) -> dict[str, Any]:
        return self.metadata.get("nbgrader", {})

    @property
    def grade_id(self) -> str:
        return self.marking.get("grade_id", "")

    @property
    def is_task(self) -> bool:
        return bool(self.marking.get("task"))

    @property
    def points(self) -> float | None:
        return float(self.marking["points"]) if self.marking.get("grade") or self.is_task else None

    @property
    def locked(self) -> bool:
        return self.role is not Role.ANSWER and bool(self.marking.get("locked") or self.marking.get("grade"))


@dataclass(frozen=True)
class Lesson:
    """One released notebook."""

    name: str
    metadata: dict[str, Any]
    parts: tuple[Part, ...]

    @property
    def answer_names(self) -> frozenset[str]:
        return frozenset().union(*(part.names for part in self.parts))


@dataclass(frozen=True)
class Assignment:
    name: str
    folder: Path  # where checks.py finds its data
    lessons: tuple[Lesson, ...]
    files: Mapping[str, bytes]  # released beside the notebooks
    editable: frozenset[str]  # released files that a student's own copy replaces
    checks: str | None  # the text of checks.py; an ordinary nbgrader assignment has none
    imports: tuple[str, ...]
    fingerprint: str

    @property
    def points(self) -> float:
        return sum(part.points or 0 for lesson in self.lessons for part in lesson.parts)


def _role(cell: dict[str, Any]) -> Role:
    marking = cell["metadata"].get("nbgrader", {})
    if marking.get("solution"):
        return Role.ANSWER
    if cell["cell_type"] != "code":
        return Role.GIVEN
    if marking.get("grade"):
        return Role.TEST
    return Role.ILLUSTRATION if "illustration" in cell["metadata"].get("tags", ()) else Role.GIVEN


def make_lesson(name: str, released: dict[str, Any], source: dict[str, Any], hidden: dict[str, Any]) -> Lesson:
    """Joins a released notebook with its source, and with the text and checksum of each cell that has hidden parts."""
    solutions = {
        cell["metadata"]["nbgrader"].get("grade_id"): text_of(cell["source"])
        for cell in source["cells"]
        if _role(cell) is Role.ANSWER
    }
    parts: list[Part] = []
    read_later: set[str] = set()
    for cell in reversed(released["cells"]):
        role, text, metadata = _role(cell), text_of(cell["source"]), cell["metadata"]
        grade_id = metadata.get("nbgrader", {}).get("grade_id", "")
        full = text
        if grade_id in hidden:
            full = hidden[grade_id]["source"]
            metadata = {**metadata, "nbgrader": {**metadata["nbgrader"], "checksum": hidden[grade_id]["checksum"]}}
        solution = solutions.get(grade_id, full)
        code = analyse(solution if cell["cell_type"] == "code" else "")
        imported = {name for line in code.statements if hasattr(line.node, "names") for name in line.binds}
        names = (code.binds - imported) & read_later if role is Role.ANSWER else frozenset()
        read_later |= code.reads | ({grade_id} if role is Role.TEST else set())
        parts.append(Part(role, cell["cell_type"], text, full, solution, cell["id"], metadata, names))
    return Lesson(name, released["metadata"], tuple(reversed(parts)))
