"""Tells the author's code from the student's, inside the child.

Like the guards, it serves assert cells, and is no boundary against determined code.
"""

import ast
import builtins
import functools
import inspect
import itertools
import linecache
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Collection
from types import FrameType
from typing import Any

import numpy as np

from autograder.sandbox.guards import MOCKED
from autograder.sandbox.protocol import Complaint

CELLS = ("<ipython-input", "<timed", "<magic")  # how the names of their code's files begin
# What these write to stderr is their own talk, though a test called them.
TALKERS = """
    joblib keras matplotlib numpy pandas scipy seaborn sklearn statsmodels tensorflow torch tqdm
"""
LOOK_UP = "__set16_given__"
UNBOUND = object()


class Authorship:
    def __init__(self, scratch: str = os.devnull, released: Collection[str] = ()) -> None:
        self.scratch = scratch
        self.authors_files = {os.path.join(scratch, name) for name in released}

    def is_students(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return file not in self.authors_files and file.startswith((*CELLS, self.scratch, "."))

    def complaint(self, text: str) -> Complaint | None:
        """What is being written to stderr, if it is the author's code that has chosen to."""
        stack = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
        frames = list(itertools.takewhile(lambda frame: frame.f_code.co_name != "run_code", stack))
        packages = [str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames]
        if any(map(self.is_students, frames)) or set(TALKERS.split()).intersection(packages):
            return None
        plumbing = {*sys.stdlib_module_names, "IPython", "autograder"} - {"__main__"}
        callers = [frames[at] for at, package in enumerate(packages) if package not in plumbing]
        if not callers:
            return None
        line = linecache.getline(callers[0].f_code.co_filename, callers[0].f_lineno)
        if {"warnings", "_py_warnings"}.intersection(packages) and "warn" not in line:
            return None
        for frame, package in zip(frames, packages, strict=True):
            record = frame.f_locals.get("record") if package == "logging" else None
            if getattr(record, "levelno", logging.WARNING) < logging.WARNING:
                return None
        is_verdict = "unittest" in packages and text.startswith("FAILED")
        return Complaint(text.strip()[:200], is_verdict or any(map(_is_in_a_branch, callers)))


def _is_in_a_branch(frame: FrameType) -> bool:
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    return frame.f_lineno in _branch_lines(source)


@functools.lru_cache(maxsize=16)
def _branch_lines(source: str) -> set[int]:
    """The lines that run only on some condition, counting those below an early `return`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError:
        return set()
    lines: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp | ast.BoolOp | ast.ExceptHandler):
            lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
        elif isinstance(node, ast.FunctionDef | ast.For):
            ways_out = ast.Return if isinstance(node, ast.FunctionDef) else ast.Continue
            for inner in ast.walk(node):
                if isinstance(inner, ways_out):
                    lines.update(range(inner.lineno + 1, (node.end_lineno or 0) + 1))
    return lines


class GivenNames(ast.NodeTransformer):
    """Has the author's cells find Python's `abs`, or a given helper, though a student rebinds it.

    The student's own code still finds the student's.
    """

    def __init__(self, namespace: dict[str, Any], answer_names: Collection[str]) -> None:
        self.namespace = namespace
        self.given = {name: item for name, item in vars(builtins).items() if callable(item)}
        self.students: dict[str, Any] = {}
        self.free = {*answer_names, *MOCKED, "super"}
        self._bound_here: set[str] = set()

    def note_changes(self, before: dict[str, Any], is_authors: bool) -> None:
        for name, value in list(self.namespace.items()):
            if before.get(name, UNBOUND) is value:
                continue
            if not is_authors:
                self.students[name] = value
            elif inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
                self.given[name] = value
            else:  # It is data, which a right answer may well replace.
                self.given.pop(name, None)

    def look_up(self, name: str) -> Any:
        value = self.namespace.get(name, vars(builtins).get(name, UNBOUND))
        # `from numpy import *` is no trick, and a test may count on it.
        if value is self.students.get(name, UNBOUND) and value is not vars(np).get(name):
            value = self.given.get(name, value)
        if value is UNBOUND:
            raise NameError(f"name {name!r} is not defined", name=name)
        return value

    def visit_Module(self, node: ast.Module) -> ast.AST:
        setattr(builtins, LOOK_UP, self.look_up)
        self.namespace.pop(LOOK_UP, None)
        self._bound_here = set()
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name) and not isinstance(inner.ctx, ast.Load):
                self._bound_here.add(inner.id)
            for field in ("name", "asname", "arg"):
                if not isinstance(inner, ast.keyword) and (name := getattr(inner, field, None)):
                    self._bound_here.add(str(name).partition(".")[0])
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        # A decorator may compile the function, as numba's does.
        return node if node.decorator_list else self.generic_visit(node)

    def visit_MatchClass(self, node: ast.MatchClass | ast.MatchValue) -> ast.AST:
        return node

    visit_MatchValue = visit_MatchClass

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_open = node.id in self.free or node.id in self._bound_here or node.id.startswith("_")
        if is_open or node.id not in self.given:
            return node
        call = ast.Call(ast.Name(LOOK_UP, ast.Load()), [ast.Constant(node.id)], [])
        return ast.copy_location(call, node)
