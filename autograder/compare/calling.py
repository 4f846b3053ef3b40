"""Calls an answer on a trial's inputs, and looks at what its code reads."""

from __future__ import annotations

import contextlib
import difflib
import dis
import inspect
import io
import linecache
import numbers
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any

import numpy as np

from autograder.compare.comparing import Rules, Trial, row_digests
from autograder.compare.values import Failure, NotebookFunction, conform, copied, decode, encode

Call = Callable[..., Any]  # Gives an answer's plain result for plain inputs, or raises a Failure.


@contextlib.contextmanager
def tolerant() -> Iterator[None]:
    """Hides warnings, even those turned into errors. An answer that listens still hears them."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("always")
        warnings.showwarning = lambda *args, **kwargs: None
        yield


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Hides prints too."""
    sink = io.StringIO()
    with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink), tolerant():
        yield


def evaluate(
    namespace: Mapping[str, Any], rules: Rules, inputs: Sequence[Any], answer: Any = None
) -> Any:
    """The JSON form of a short answer, or of a function's result on `inputs`."""
    if rules.name not in namespace:
        text = f"`{rules.name}` is not defined."
        for near in difflib.get_close_matches(rules.name, list(namespace), n=1, cutoff=0.8):
            text += f" There is `{near}`, but the name must be exact."
        raise Failure("missing", text)
    answer = answer or namespace[rules.name]
    try:
        if rules.is_short_answer:
            return encode(answer)
        arguments = []
        for item in inputs:
            arguments.append(namespace[item.name] if isinstance(item, NotebookFunction) else item)
        return encode(answer(*arguments))
    except (Exception, SystemExit) as error:
        raise _failure(error, namespace) from error


def _failure(error: BaseException, namespace: Mapping[str, Any]) -> Failure:
    """Only a notebook's own lines are quoted, never the reference's."""
    kind = type(error).__name__
    failure = Failure(kind, f"It raised {kind}: {str(error)[:400]}".strip(": "))
    own = [
        item for item in traceback.walk_tb(error.__traceback__) if item[0].f_globals is namespace
    ]
    if own and "get_ipython" in namespace:
        frame, failure.number = own[-1]
        failure.place = frame.f_code.co_filename.rpartition(" ")[2]
        failure.line = linecache.getline(frame.f_code.co_filename, failure.number).strip()[:200]
        shapes = {}
        for name in re.findall(r"(?<![\w.])[A-Za-z_]\w*", failure.line.rpartition(" = ")[2]):
            if isinstance(value := frame.f_locals.get(name, namespace.get(name)), np.ndarray):
                shapes[name] = f"`{name}` is {value.shape}"
        failure.shapes = ", ".join(shapes.values())
    return failure


def caller(namespace: Mapping[str, Any], rules: Rules, answer: Any = None) -> Call:
    """Calls an answer in this process, on its own copy of the inputs."""
    return lambda *inputs: decode(evaluate(namespace, rules, copied(inputs), answer))


def attempt(call: Call, trial: Trial, rules: Rules, given: Mapping[str, Any]) -> Any:
    """An answer's outcome on one trial: plain data or a Failure. `given` holds the measures."""

    def checked_call(*inputs: Any) -> Any:
        return conform(call(*inputs), trial.like, rules.place)

    try:
        if rules.is_short_answer:
            return row_digests(call(), rules)
        if trial.measure is None:
            return call(*trial.inputs.values())
        metrics = given[trial.measure](checked_call, *copied(trial.inputs.values()))
        return copied([metrics])[0]
    except Failure as failure:
        return failure
    except (ValueError, ArithmeticError) as error:
        return Failure("unmeasurable", f"Its results could not be measured: {error}")


def names_read(code: CodeType) -> tuple[set[str], set[str]]:
    """The global names, and the local ones, that some code reads."""
    global_names: set[str] = set()
    local_names: set[str] = set()
    for step in dis.get_instructions(code):
        if "LOAD" in step.opname and step.opname not in ("LOAD_CONST", "LOAD_ATTR"):
            names = global_names if step.opname == "LOAD_GLOBAL" else local_names
            names.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_globals, inner_locals = names_read(inner)
            global_names |= inner_globals
            local_names |= inner_locals
    return global_names, local_names


def names_used(name: str, namespace: Mapping[str, Any], given: Mapping[str, str]) -> set[str]:
    """The notebook's names that a function reads, itself or through other functions.

    It does not look into the other answers, which are empty in `given`.
    """
    used, pending = {name}, [name]
    while pending:
        key = pending.pop()
        function = namespace.get(key)
        if inspect.isfunction(function) and (key == name or given.get(key) != ""):
            global_names, _ = names_read(function.__code__)
            pending += global_names - used
            used |= global_names
    return used


def variables_read(namespace: Mapping[str, Any], name: str) -> list[str]:
    """The notebook's arrays and numbers that a function reads.

    A CONSTANT counts only if an argument goes unused.
    """
    function = namespace.get(name)
    if not inspect.isfunction(function):
        return []
    code = function.__code__
    global_names, local_names = names_read(code)
    ignores_argument = not local_names.issuperset(code.co_varnames[: code.co_argcount])

    def is_data(key: str) -> bool:
        value = namespace.get(key)
        if isinstance(value, numbers.Real):
            return abs(float(value)) > 1e-6 and (ignores_argument or not key.isupper())
        return isinstance(value, np.ndarray)

    return sorted(filter(is_data, global_names))
