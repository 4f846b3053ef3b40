"""Protects the assert cells of ordinary assignments, which have to run beside the student's code.

This stops the known cheap tricks. It is no boundary: code in the same process can undo it.
"""

import ast
import contextlib
import sys
import unittest
from collections.abc import Iterator
from typing import Any

WATCHED = ("builtins", "math", "numpy", "numpy.testing", "numpy.linalg", "pandas.testing", "sklearn.metrics")
GUARD = "__set16_honest__"
_originals: list[tuple[Any, dict[str, Any]]] = []


def remember() -> None:
    """Notes the functions that tests rely on, before any student's code has run."""
    import numpy.testing  # noqa: F401

    owners = [unittest.TestCase, *(sys.modules[name] for name in WATCHED if name in sys.modules)]
    _originals[:] = [
        (owner, {name: item for name, item in vars(owner).items() if callable(item) and not name.startswith("_")})
        for owner in owners
    ]


def _equals_anything(value: Any, depth: int = 0) -> bool:
    kind = type(value)
    if kind in (int, float, str, bool, type(None)):
        return False
    if kind.__name__ == "ndarray" and kind.__module__ == "numpy":
        value, kind = (value.ravel().tolist() if value.dtype.kind == "O" else []), list
    if kind in (list, tuple, set, dict):
        items = value.values() if kind is dict else value
        return depth < 6 and any(_equals_anything(item, depth + 1) for item in items)
    for unlike in ((object(), object()), (-1.25e-11, 7.75e11)):
        with contextlib.suppress(Exception):
            if all((value == other) is True for other in unlike):
                return True
    return False


def _honest(value: Any) -> Any:
    if _equals_anything(value):
        raise AssertionError("this object claims to be equal to anything")
    return value


class _GuardOperands(ast.NodeTransformer):
    def _guard(self, node: ast.expr) -> ast.expr:
        if isinstance(node, (ast.Constant, ast.Starred)) or "ANY" in ast.unparse(node):  # mock.ANY is meant to.
            return node
        return ast.copy_location(ast.Call(ast.Name(GUARD, ast.Load()), [node], []), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node.left, node.comparators = self._guard(node.left), [self._guard(item) for item in node.comparators]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if any(word in ast.unparse(node.func).lower() for word in ("assert", "equal", "close")):
            node.args = [self._guard(item) for item in node.args]
        return node


@contextlib.contextmanager
def guarded(shell: Any) -> Iterator[None]:
    """Puts patched library functions back, and refuses objects that equal everything, while a test cell runs."""
    for owner, functions in _originals:
        current = vars(owner)
        for name, original in functions.items():
            if current.get(name) is not original:
                setattr(owner, name, original)
    shell.user_ns[GUARD] = _honest
    shell.ast_transformers = [_GuardOperands()]
    try:
        yield
    finally:
        shell.ast_transformers = []
