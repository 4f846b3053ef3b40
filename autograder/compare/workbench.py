"""A copy of an answer and of its helpers, which can be edited and tried with no risk of a hang."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import inspect
import sys
import textwrap
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from autograder.compare.calling import attempt, caller, names_used, variables_read
from autograder.compare.comparing import Rules, Trial
from autograder.compare.edits import Edit, Editor
from autograder.compare.values import Failure

ENDLESS = "endless"  # the kind of a Failure
MOST_BYTES = 2**20  # in one variable of an edited function
BENCH = "<edited "  # how the name of the copy's file begins

SIDE_EFFECTS = {"plt", "open", "input", "display", "os", "shutil", "subprocess", "sleep", "Path"}
SIDE_EFFECTS |= {"save", "savez", "savetxt", "savefig", "to_csv", "write", "write_text", "dump"}


class _Stopped(BaseException):
    pass


@dataclass
class Function:
    name: str
    tree: ast.FunctionDef
    lines: list[str]
    first_line: int  # in its cell or file


def _is_swollen(value: Any) -> bool:
    """An edit may multiply a value's size on each turn of a loop."""
    return type(value) in (int, list, tuple, str, np.ndarray) and sys.getsizeof(value) > MOST_BYTES


def source_digest(source: str) -> str:
    return hashlib.sha256("".join(source.split()).encode()).hexdigest()[:8]


def parsed(source: str, first_line: int = 1) -> Function | None:
    try:
        tree = ast.parse(textwrap.dedent(source)).body[0]
    except (SyntaxError, IndexError):
        return None
    if not isinstance(tree, ast.FunctionDef) or tree.decorator_list:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.ExceptHandler) and node.type is None:  # It would catch the stop.
            node.type = ast.copy_location(ast.Name("Exception", ast.Load()), node)
    return Function(tree.name, tree, source.split("\n"), first_line)


def own_code(name: str, namespace: Mapping[str, Any], given: Mapping[str, str]) -> list[Function]:
    """An answer, and the student's helpers that it calls.

    `given` has a digest of each given function, and none for the other answers.
    """
    found = []
    for key in [name, *sorted(names_used(name, namespace, given) - {name})]:
        function = namespace.get(key)
        if not inspect.isfunction(function) or function.__closure__:
            continue
        if function.__globals__ is not getattr(namespace[name], "__globals__", None):
            continue
        with contextlib.suppress(OSError, TypeError):  # It has no source.
            source = inspect.getsource(function)
            is_own = key == name or given.get(key) not in ("", source_digest(source))
            copy = parsed(source, function.__code__.co_firstlineno)
            if is_own and copy and copy.name == key:
                found.append(copy)
    return found if found and found[0].name == name else []


@dataclass(frozen=True)
class Reading:
    """What can be told of an answer without running it."""

    variables: Sequence[str] = ()  # of the notebook, that it reads
    words: Sequence[str] = ()  # digests of those that it has in quotes
    has_more_than_a_stub: bool = False


def quoted_words(tree: ast.AST) -> set[str]:
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {source_digest(value) for value in values if isinstance(value, str)}


def read_answer(name: str, namespace: Mapping[str, Any]) -> Reading:
    variables = variables_read(namespace, name)
    with contextlib.suppress(Exception):  # Code that cannot be read is judged by its results alone.
        tree = own_code(name, namespace, {})[0].tree
        stubs = [node.lineno for node in tree.body if isinstance(node, ast.Raise)]
        has_more = bool(stubs) and stubs[0] < tree.body[-1].lineno
        return Reading(variables, sorted(quoted_words(tree)), has_more)
    return Reading(variables)


class Workbench:
    def __init__(
        self, functions: Sequence[Function], namespace: Mapping[str, Any], rules: Rules
    ) -> None:
        self.functions = functions
        self.namespace = dict(namespace)
        self.rules = rules
        self.steps = 0  # lines of the last call
        self.visited: dict[tuple[str, int], int] = {}  # each line's last step in that call
        self._most_steps = self._deadline = 0.0
        self._is_edited = False
        for function in functions:
            self._define(function)

    @property
    def is_harmless(self) -> bool:
        """Whether changed forms of it may be run many times over."""
        nodes = (node for function in self.functions for node in ast.walk(function.tree))
        return SIDE_EFFECTS.isdisjoint(getattr(n, "id", getattr(n, "attr", "")) for n in nodes)

    def _define(self, function: Function) -> None:
        module = ast.Module([function.tree], [])
        exec(compile(module, f"{BENCH}{function.name}", "exec"), self.namespace)

    def edits(self, words: Sequence[str] = ()) -> Iterator[tuple[Function, Edit]]:
        for function in self.functions:
            for edit in Editor(function.tree, self.namespace, words).edits():
                yield function, edit

    @contextlib.contextmanager
    def edited(self, function: Function, edit: Edit) -> Iterator[bool]:
        """Tells whether the edit makes valid Python."""
        before, is_valid = self.namespace[function.name], True
        was_edited, self._is_edited = self._is_edited, True
        edit.swap()
        try:
            try:
                self._define(function)
            except Exception:
                is_valid = False
            yield is_valid
        finally:
            edit.swap()
            self.namespace[function.name], self._is_edited = before, was_edited

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self.steps > self._most_steps or time.perf_counter() > self._deadline:
            raise _Stopped
        file = frame.f_code.co_filename
        if not file.startswith(BENCH):
            return None
        if event == "line":
            if self._is_edited and any(map(_is_swollen, frame.f_locals.values())):
                raise _Stopped
            self.steps += 1
            self.visited[file[len(BENCH) :], frame.f_lineno] = self.steps
        return self._trace

    def outcome(self, trial: Trial, seconds: float, most_steps: float = 1e9) -> Any:
        self.steps, self.visited = 0, {}
        self._most_steps, self._deadline = most_steps, time.perf_counter() + seconds
        answer, other_trace = self.namespace[self.rules.name], sys.gettrace()

        def traced(*inputs: Any) -> Any:
            sys.settrace(self._trace)
            try:
                return answer(*inputs)
            finally:
                sys.settrace(other_trace)

        try:
            call = caller(self.namespace, self.rules, traced)
            return attempt(call, trial, self.rules, self.namespace)
        except _Stopped:
            return Failure(ENDLESS, "It does not end.")
        except Exception as error:  # A measure met something that it cannot measure.
            return Failure(type(error).__name__, str(error))
