"""What was handed out, which is the frame on which a student's notebook is rebuilt."""

import enum
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from autograder.notebook.cells import text_of
from autograder.notebook.code import analyse

NOT_TO_RUN = "skip-execution"  # a tag that Jupyter's own tools obey


class Role(enum.Enum):
    GIVEN = enum.auto()
    ILLUSTRATION = enum.auto()
    ANSWER = enum.auto()
    TEST = enum.auto()


def role_of(cell: dict[str, Any]) -> Role:
    marking = cell["metadata"].get("nbgrader", {})
    if marking.get("solution"):
        return Role.ANSWER
    if cell["cell_type"] != "code":
        return Role.GIVEN
    if marking.get("grade"):
        return Role.TEST
    if {"illustration", NOT_TO_RUN}.intersection(cell["metadata"].get("tags", ())):
        return Role.ILLUSTRATION
    return Role.GIVEN


def points_of(marking: dict[str, Any]) -> float | None:
    """The points in a cell's nbgrader metadata, or None if the cell carries no mark."""
    if marking.get("grade") or marking.get("task"):
        return float(marking["points"])
    return None


@dataclass(frozen=True)
class LessonCell:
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
    def label(self) -> str:
        return f"`{self.grade_id or self.id}`"

    @property
    def is_task(self) -> bool:
        return bool(self.marking.get("task"))

    @property
    def points(self) -> float | None:
        return points_of(self.marking)

    @property
    def is_locked(self) -> bool:
        is_protected = self.marking.get("locked") or self.marking.get("grade")
        return self.role is not Role.ANSWER and bool(is_protected)

    @property
    def has_hidden_text(self) -> bool:
        return self.source != self.full_source

    @property
    def is_to_run(self) -> bool:
        is_tagged = self.role is Role.ILLUSTRATION and NOT_TO_RUN in self.metadata["tags"]
        return self.kind == "code" and not is_tagged

    @property
    def is_program(self) -> bool:
        """Whether it is among the given code and answers that the tests build on."""
        return self.kind == "code" and self.role in (Role.GIVEN, Role.ANSWER)


@dataclass(frozen=True)
class Lesson:
    """One released notebook."""

    name: str
    metadata: dict[str, Any]
    cells: tuple[LessonCell, ...]

    @property
    def file(self) -> str:
        return f"{self.name}.ipynb"

    @property
    def answer_names(self) -> frozenset[str]:
        return frozenset().union(*(cell.names for cell in self.cells))

    @property
    def has_questions(self) -> bool:
        return any(cell.role is Role.ANSWER or cell.points is not None for cell in self.cells)

    @property
    def solution_names(self) -> frozenset[str] | None:
        """All that the author's answers bind. None if the source lacks one of them."""
        answers = [cell for cell in self.with_role(Role.ANSWER) if cell.kind == "code"]
        if not all(analyse(cell.solution).statements for cell in answers):
            return None
        return frozenset().union(*(analyse(cell.solution).binds for cell in answers))

    def as_file(self, solved: bool = False) -> bytes:
        cells = []
        for cell in self.cells:
            source = cell.solution if solved and cell.role is Role.ANSWER else cell.source
            node: dict[str, Any] = dict(cell_type=cell.kind, id=cell.id, metadata=cell.metadata)
            node.update(source=source)
            if cell.kind == "code":
                node.update(outputs=[], execution_count=None)
            cells.append(node)
        return json.dumps(dict(cells=cells, metadata={}, nbformat=4, nbformat_minor=5)).encode()

    def with_role(self, role: Role) -> list[LessonCell]:
        return [cell for cell in self.cells if cell.role is role]


@dataclass(frozen=True)
class Handout:
    name: str
    lessons: tuple[Lesson, ...]
    files: Mapping[str, bytes]  # released beside the notebooks
    editable: frozenset[str]  # released files that a student's own copy replaces

    def files_for(self, code: str, solved: bool = False) -> dict[str, bytes]:
        """With those of its notebooks that this code may run."""
        needed = [lesson for lesson in self.lessons if mentions(code, lesson.file)]
        return {**self.files, **{lesson.file: lesson.as_file(solved) for lesson in needed}}


def mentions(code: str, notebook: str) -> bool:
    """Whether code may run a notebook, or import it as some libraries allow."""
    name = re.escape(notebook.rpartition("/")[2].removesuffix(".ipynb"))
    return bool(re.search(rf"{name}\.ipynb|(%run|import|from) [\w./ ]{{0,50}}\b{name}\b", code))


def make_lesson(
    name: str, released: dict[str, Any], source: dict[str, Any], hidden: dict[str, Any]
) -> Lesson:
    """Joins a released notebook with its source.

    `hidden` has the text and checksum of each cell from which something was taken out.
    """
    solutions = {}
    for cell in source["cells"]:
        if role_of(cell) is Role.ANSWER:
            solutions[cell["metadata"]["nbgrader"].get("grade_id")] = text_of(cell["source"])

    cells = []
    read_later: set[str] = set()
    for cell in reversed(released["cells"]):
        role, kind, metadata = role_of(cell), cell["cell_type"], cell["metadata"]
        grade_id = metadata.get("nbgrader", {}).get("grade_id", "")
        text = full_text = text_of(cell["source"])
        if grade_id in hidden:
            full_text = hidden[grade_id]["source"]
            marking = {**metadata["nbgrader"], "checksum": hidden[grade_id]["checksum"]}
            metadata = {**metadata, "nbgrader": marking}
        solution = solutions.get(grade_id, full_text)

        names: frozenset[str] = frozenset()
        if kind == "code":
            if role is Role.ANSWER:
                names = _own_names(solution) & read_later
            read_later |= analyse(solution).reads
        if role is Role.TEST:
            read_later.add(grade_id)
        cells.append(LessonCell(role, kind, text, full_text, solution, cell["id"], metadata, names))
    return Lesson(name, released["metadata"], tuple(reversed(cells)))


def _own_names(source: str) -> frozenset[str]:
    """What some code defines, apart from what it imports."""
    code = analyse(source)
    imported = [statement.binds for statement in code.statements if statement.is_import]
    return code.binds.difference(*imported)
