"""Protects the assert cells of ordinary assignments, which run beside the student's code.

This stops the known cheap tricks. It is no boundary: code in the same process can undo it.
"""

import ast
import builtins
import contextlib
import inspect
import itertools
import re
import sys
import unittest
from collections.abc import Iterable, Iterator
from typing import Any

WATCHED = (
    "builtins",
    "math",
    "numpy",
    "numpy.testing",
    "numpy.linalg",
    "pandas.testing",
    "sklearn.metrics",
)
MOCKED = ("input", "print", "open", "display")  # An assignment's own cells may replace these.
MOST_ITEMS = 200  # looked at in one value, so that a test's loop over a long list stays quick
SHELL_METHODS = """
    run run_cell run_cell_async run_ast_nodes run_code transform_cell transform_ast showtraceback
"""
GUARD = "__set16_honest__"
_originals: list[tuple[Any, dict[str, Any]]] = []
_modules: dict[str, Any] = {}


def remember() -> None:
    """Notes the functions that tests rely on, before any student's code has run."""
    import numpy.testing  # noqa: F401

    def is_watched(name: str, item: Any) -> bool:
        is_public = not name.startswith("_") and name not in MOCKED
        return is_public and (callable(item) or inspect.ismodule(item))

    _modules.update({name: sys.modules[name] for name in WATCHED if name in sys.modules})
    _originals.clear()
    for owner in (unittest.TestCase, *_modules.values()):
        watched = {name: item for name, item in vars(owner).items() if is_watched(name, item)}
        _originals.append((owner, watched))


def _items(value: Any) -> Iterable[Any]:
    """What a container holds. numpy may not be the real one by now, so it is known by name."""
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | set):
        return value
    if _is_array(value) and value.dtype.kind == "O":
        return value.flat
    return ()


def _is_array(value: Any) -> bool:
    return type(value).__name__ == "ndarray" and type(value).__module__ == "numpy"


def _equals_anything(value: Any) -> bool:
    pending = [value]
    for item in pending:
        if type(item) in (int, float, str, bool, type(None)):
            continue
        pending += itertools.islice(_items(item), MOST_ITEMS - len(pending))
        is_plain = type(item) in (list, tuple, set, dict) or _is_array(item)
        if not is_plain and _agrees_with_anything(item):
            return True
    return False


def _agrees_with_anything(value: Any) -> bool:
    low, high = -1.25e-11, 7.75e11
    for claim in (
        lambda: value == object(),
        lambda: value == low and value == high,
        lambda: value < low and value > high,
        lambda: value <= low and value >= high,
    ):
        with contextlib.suppress(Exception):
            # A symbolic library answers with an expression, which claims nothing.
            if type(answer := claim()).__name__ in ("bool", "bool_", "int") and answer:
                return True
    return False


def _honest(value: Any) -> Any:
    if _equals_anything(value):
        raise AssertionError("this object claims to be equal to anything")
    return value


class _GuardTest(ast.NodeTransformer):
    def _guard(self, node: ast.expr) -> ast.expr:
        # mock.ANY is meant to equal anything.
        is_any = re.search(r"\bANY\b", ast.unparse(node))
        if is_any or isinstance(node, ast.Constant | ast.Starred):
            return node
        return ast.copy_location(ast.Call(ast.Name(GUARD, ast.Load()), [node], []), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node.left = self._guard(node.left)
        node.comparators = [self._guard(item) for item in node.comparators]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if any(word in ast.unparse(node.func).lower() for word in ("assert", "equal", "close")):
            node.args = [self._guard(item) for item in node.args]
        return node


@contextlib.contextmanager
def guarded(shell: Any) -> Iterator[None]:
    """For a test cell: undoes patches, and refuses objects that equal everything."""
    sys.settrace(None)
    sys.modules.update(_modules)
    for owner, functions in _originals:
        current = vars(owner)
        for name, original in functions.items():
            if current.get(name) is not original:
                setattr(owner, name, original)
    for name in SHELL_METHODS.split():
        vars(shell).pop(name, None)
    shell.user_ns.pop(GUARD, None)
    setattr(builtins, GUARD, _honest)
    shell.input_transformers_post, shell.ast_transformers = [], [_GuardTest()]
    try:
        yield
    finally:
        shell.ast_transformers = []
