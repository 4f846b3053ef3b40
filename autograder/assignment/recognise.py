"""Tells which of a course's assignments some notebooks were made from, without building any."""

import contextlib
import functools

from autograder.assignment.source import Source, read_source
from autograder.disk import Files
from autograder.errors import Refusal, Ungradable
from autograder.notebook.cells import read_cells
from autograder.notebook.choose import NOTEBOOK
from autograder.notebook.code import trimmed
from autograder.notebook.submission import unpack
from autograder.settings import Course

UNKNOWN = "another assignment"


def _signs(source: Source) -> set[str]:
    """The text and the grade id of each cell."""
    signs = set()
    for notebook in source.notebooks.values():
        for cell in notebook["cells"]:
            signs.add(trimmed(cell["source"]))
            signs.add(cell["metadata"].get("nbgrader", {}).get("grade_id", ""))
    return signs - {""}


class Recogniser:
    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name

    @functools.cached_property
    def _signs(self) -> dict[str, set[str]]:
        signs = {}
        for name in self.course.assignments():
            with contextlib.suppress(Refusal):
                signs[name] = _signs(read_source(self.course, name))
        return signs

    def assignment_of(self, files: Files) -> str | None:
        """Its name, UNKNOWN for one that is not the course's, or None if there is no telling."""
        found = set()
        with contextlib.suppress(Ungradable):
            files, _ = unpack(files, self.course.limits)
        for path in filter(NOTEBOOK.search, files):
            with contextlib.suppress(Ungradable):
                found.add(self._of_notebook(path, files[path]))
        return self.name if self.name in found else min(filter(None, found), default=None)

    def _of_notebook(self, path: str, content: bytes) -> str | None:
        if self.name not in self._signs:
            return None
        cells = read_cells(path, content, self.course.limits)
        grade_ids = {cell.grade_id for cell in cells} - {""}
        signs = grade_ids.union(trimmed(cell.source) for cell in cells)
        shared = {name: len(signs & theirs) for name, theirs in self._signs.items()}
        best = max(shared, key=shared.__getitem__)
        if shared[best] > max(shared[self.name], 2):
            return best
        if 4 * len(grade_ids & self._signs[self.name]) < len(grade_ids):
            return UNKNOWN
        return self.name if shared[self.name] else None
