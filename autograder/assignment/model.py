"""A loaded assignment: all that grading needs, as plain values that can cross a network."""

from dataclasses import dataclass
from pathlib import Path

from autograder.notebook.lesson import Handout


@dataclass(frozen=True)
class Assignment(Handout):
    folder: Path  # where checks.py finds its data
    checks: str | None  # the text of checks.py; an ordinary nbgrader assignment has none
    imports: tuple[str, ...]
    fingerprint: str  # of its whole source

    @property
    def points(self) -> float:
        return sum(cell.points or 0 for lesson in self.lessons for cell in lesson.cells)
