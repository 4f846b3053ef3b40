"""What a cell's code defines and reads, found without running it."""

import ast
import builtins
import functools
import re
import symtable
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

MAGIC = re.compile(r"^([ \t]*)(?:%time[ \t]+(?=\S)|(\w+[ \t]*=[ \t]*)?[%!?].*$)", re.MULTILINE)
DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Statement:
    text: str  # with the comments just above it
    node: ast.stmt

    @functools.cached_property
    def binds(self) -> frozenset[str]:
        return analyse(self.text).binds

    @property
    def is_stub(self) -> bool:
        """Whether this is a function that does nothing but raise NotImplementedError."""
        if not isinstance(self.node, ast.FunctionDef):
            return False
        body = [line for line in self.node.body if not isinstance(getattr(line, "value", None), ast.Constant)]
        return len(body) == len(self.node.body) - bool(ast.get_docstring(self.node)) == 1 and (
            isinstance(body[0], ast.Raise) and "NotImplementedError" in self.text
        )


@dataclass(frozen=True)
class Code:
    statements: tuple[Statement, ...]
    binds: frozenset[str]  # the notebook variables that it sets
    reads: frozenset[str]  # those that it needs from other cells, apart from Python's built-in names

    @property
    def defines(self) -> frozenset[str]:
        stubs = {getattr(statement.node, "name", "") for statement in self.statements if statement.is_stub}
        return self.binds - stubs

    def keep(self, wanted: Callable[[Statement], bool]) -> str:
        return "\n".join(statement.text for statement in self.statements if wanted(statement))


def _unmagic(match: re.Match[str]) -> str:
    timed = match[0].strip() == "%time"
    return match[1] + ("" if timed else f"{match[2]}None" if match[2] else "pass")


def _global_reads(table: symtable.SymbolTable, top: bool = True) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and (top or symbol.is_global()):
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _global_reads(inner, False)


def _parse(source: str) -> Code:
    tree, table = ast.parse(source), symtable.symtable(source, "cell", "exec")
    lines, statements, start = source.split("\n"), [], 0
    for node in tree.body:
        end = node.end_lineno or node.lineno
        if node.lineno <= start:  # After a semicolon: the line is already taken.
            start = max(start, end)
            continue
        statements.append(Statement("\n".join(lines[start:end]).strip("\n"), node))
        start = end
    binds = {item.get_name() for item in table.get_symbols() if item.is_assigned() or item.is_imported()}
    return Code(tuple(statements), frozenset(binds), frozenset(_global_reads(table)) - binds - vars(builtins).keys())


def analyse(source: str) -> Code:
    # Given cells recur in every submission. A syntax tree is large, so long cells are not kept.
    return _remembered(source) if len(source) < 5000 else _analyse(source)


def _analyse(source: str) -> Code:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for text in dict.fromkeys((source, masked := MAGIC.sub(_unmagic, source), masked.strip())):
            try:
                return _parse(text)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
    # Broken code still shows which answer it was meant to be.
    return Code((), frozenset(re.findall(r"^def[ \t]+(\w+)", source, re.MULTILINE)), frozenset())


_remembered = functools.lru_cache(maxsize=256)(_analyse)


def essence(source: str) -> str:
    """A cell's text without the spacing that editors change."""
    return "\n".join(line.rstrip() for line in source.splitlines() if line.strip())


def imported_modules(source: str) -> set[str]:
    modules: set[str] = set()
    for statement in analyse(source).statements:
        for node in ast.walk(statement.node):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                modules |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return modules
