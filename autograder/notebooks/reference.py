"""The author's answers as code: the exported reference, and edited variants of an answer cell."""

import ast
import re
import textwrap
from collections.abc import Iterator

from autograder.notebooks.code import DEFINITIONS, Statement, analyse
from autograder.notebooks.lesson import Lesson, Role

MARKER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)
REGION = re.compile(r"^([ \t]*).*BEGIN SOLUTION.*\n((?:.*\n)*?).*END SOLUTION.*\n?", re.MULTILINE)


def unmarked(source: str) -> str:
    return MARKER.sub("", source).rstrip("\n")


def _is_definition(line: Statement) -> bool:
    constant = isinstance(line.node, ast.Assign | ast.AnnAssign) and all(map(str.isupper, line.binds))
    return constant or isinstance(line.node, DEFINITIONS)


def _statements(lesson: Lesson) -> Iterator[Statement]:
    for part in lesson.parts:
        if part.kind == "code" and part.role in (Role.GIVEN, Role.ANSWER):
            found = analyse(unmarked(part.solution)).statements
            yield from (line for line in found if part.role is Role.ANSWER or _is_definition(line))


def _is_import(line: Statement) -> bool:
    return isinstance(line.node, ast.Import | ast.ImportFrom)


def imports_for(lesson: Lesson, source: str) -> str:
    """Those of the notebook's imports that this code needs. The others, such as matplotlib, would only cost time."""
    imports = filter(_is_import, _statements(lesson))
    return "\n".join(line.text for line in imports if line.binds & analyse(source).reads or not line.binds)


def export(lesson: Lesson) -> str:
    """A module with the answers, and the given functions and constants."""
    body = "\n\n\n".join(line.text for line in _statements(lesson) if not _is_import(line))
    title = f'"""The reference answers of {lesson.name}, exported from its notebook by `set16 build`."""'
    return f"{title}\n\n{imports_for(lesson, body)}\n\n\n{body}\n"


def edited(solution: str, name: str, edit: str | dict[str, str]) -> str:
    """An answer cell with an edit from checks.py applied. Raises ValueError if the edit does not fit."""
    regions = list(REGION.finditer(solution))
    if isinstance(edit, str):
        code = textwrap.dedent(edit).strip("\n").rstrip()
        if not regions or re.search(rf"^def {name}\(", code, re.MULTILINE):
            return code
        if len(regions) > 1:
            raise ValueError("the cell has several solution regions, so give the whole function")
        return REGION.sub(lambda region: textwrap.indent(code, region[1]) + "\n", solution).rstrip("\n")
    for old, new in edit.items():
        spans = [region.span(2) for region in REGION.finditer(solution)] or [(0, len(solution))]
        count = sum(solution.count(old, *span) for span in spans)
        if count != 1:
            raise ValueError(f"{old!r} occurs {count} times in the solution, and must occur once")
        place = max(solution.find(old, *span) for span in spans)
        solution = solution[:place] + new + solution[place + len(old) :]
    return unmarked(solution)
