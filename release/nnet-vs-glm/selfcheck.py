"""Compares an answer's results with the expected ones, and says what is wrong.

A copy of this file lies beside each released notebook, where `check("name")` tries an answer on stored examples.
The grader compares in the same way, on freshly drawn inputs. It needs numpy alone.
"""

from __future__ import annotations

import base64
import contextlib
import dis
import hashlib
import inspect
import io
import json
import linecache
import numbers
import traceback
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

PASSED, FAILED, NOT_ATTEMPTED = "passed", "failed", "not attempted"
NOTEBOOK_VARIABLE = "A notebook variable in place of an argument"
NOTEBOOK_VARIABLE_HINT = "The function must work on any inputs, so take everything from its arguments."
NEAR = 0.3  # Metrics match a mistake when they are this near to it, as a share of its distance from the target.


# Plain data: all that passes between an answer and its check.


@dataclass(frozen=True)
class Opaque:
    """Stands for an object that is not plain data."""

    kind: str

    def __repr__(self) -> str:
        return f"<{self.kind}>"


@dataclass(frozen=True)
class Named:
    """Stands for the notebook's function of this name."""

    name: str

    def __repr__(self) -> str:
        return self.name


class Fault(Exception):
    """An answer gave no usable result. `kind` is the name of its error, or a word for what else went wrong."""

    def __init__(self, kind: str, text: str, line: str = "") -> None:
        super().__init__(kind, text)
        self.kind, self.text, self.line = kind, text, line


def encode(value: Any, depth: int = 0) -> Any:
    """A JSON form of `value`."""
    if value is None or isinstance(value, str):
        return value and str(value)
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, Named):
        return {"named": value.name}
    if isinstance(value, Fault):
        return {"fault": [value.kind, value.text, value.line]}
    if depth < 8:
        if isinstance(value, Mapping):
            return {"dict": [[encode(key, depth + 1), encode(item, depth + 1)] for key, item in value.items()]}
        if isinstance(value, (list, tuple, range)):
            items = [encode(item, depth + 1) for item in value]
            return {"tuple": items} if isinstance(value, tuple) else items
        if hasattr(type(value), "__array__"):
            array = np.asarray(value)
            if array.dtype.kind not in "biuf":
                return encode(array.tolist(), depth + 1)
            dtype = {"b": "bool", "f": "<f8"}.get(array.dtype.kind, "<i8")
            return {"array": [dtype, array.shape, base64.b64encode(array.astype(dtype).tobytes()).decode()]}
    return {"opaque": value.kind if isinstance(value, Opaque) else type(value).__name__}


def decode(tree: Any, depth: int = 0) -> Any:
    """The value behind a JSON form. It builds nothing but plain data, whoever wrote the form."""
    if depth > 9:
        raise ValueError("nested too deeply")
    if isinstance(tree, list):
        return [decode(item, depth + 1) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, body),) = tree.items()
    if tag == "array" and body[0] in ("bool", "<f8", "<i8"):
        return np.frombuffer(base64.b64decode(body[2]), body[0]).reshape(body[1]).copy()
    if tag == "dict":
        return {decode(key, depth + 1): decode(item, depth + 1) for key, item in body}
    if tag == "tuple":
        return tuple(decode(item, depth + 1) for item in body)
    if tag == "fault":
        return Fault(*(str(text)[:1000] for text in body))
    return {"named": Named, "opaque": Opaque}[tag](str(body))


def copied(values: Iterable[Any]) -> list[Any]:
    """Plain copies, which the receiver is free to change."""
    return decode(encode(list(values)))


def show(value: Any, room: int = 600) -> str:
    """A short text for a plain value."""
    if isinstance(value, np.ndarray) and value.ndim:
        value = value + 0.0 if value.dtype.kind == "f" else value  # No "-0."
        text = np.array2string(value, precision=4, suppress_small=True, threshold=30, edgeitems=2, separator=", ")
    elif isinstance(value, (float, np.ndarray)):
        text = f"{float(value):.5g}"
    elif isinstance(value, dict):
        text = "\n".join(_entry(key, item, ": ") for key, item in list(value.items())[:12])
    elif isinstance(value, (list, tuple)):
        items = [show(item, room // 2) for item in value[:12]] + ["..."] * (len(value) > 12)
        joined = (",\n " if any("\n" in item for item in items) else ", ").join(i.replace("\n", "\n ") for i in items)
        text = f"[{joined}]" if isinstance(value, list) else f"({joined}{',' * (len(value) == 1)})"
    else:
        text = repr(value)
    return text if len(text) <= room else text[:room] + " ..."


def _entry(name: Any, value: Any, sign: str) -> str:
    return f"{name}{sign}" + show(value).replace("\n", "\n" + " " * len(f"{name}{sign}"[:20]))


# Comparing: first the form, then the values.


@dataclass(frozen=True)
class Rules:
    """What an exercise asks for, whatever the inputs."""

    name: str
    returns: Sequence[str] = ()
    exact_shape: bool = False
    decimals: int | None = None  # Set for a short answer, whose expected value is kept as digests.


@dataclass(frozen=True)
class Trial:
    """One case, with the reference's outcome. With `measure`, `like` has the form of the answer's own result."""

    inputs: dict[str, Any]
    expected: Any
    tolerance: Any = None
    measure: str | None = None
    like: Any = None


def _is_ragged(value: Any) -> bool:
    return isinstance(value, tuple) or (
        isinstance(value, list) and any(isinstance(item, (np.ndarray, tuple, dict, str)) for item in value)
    )


def _part_names(value: Sequence[Any], label: str, returns: Sequence[str]) -> Sequence[str]:
    return returns if len(returns) == len(value) else [f"item {index} of {label}" for index in range(len(value))]


def _kind(value: Any) -> str:
    if value is None:
        return "None"
    return f"a {value.kind}" if isinstance(value, Opaque) else f"of type {type(value).__name__}"


def _numbers(value: Any, label: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError:
        raise Fault("type", f"The parts of {label} differ in size, where one array is expected.") from None
    if array.dtype.kind not in "biuf":
        advice = " Is a `return` missing?" if value is None else ""
        raise Fault("type", f"Numbers are expected, but {label} is {_kind(value)}.{advice}")
    return array.astype(float)


def conform(value: Any, like: Any, rules: Rules, label: str = "the result", top: bool = True) -> Any:
    """`value` in the form of `like`. Raises a Fault when its type or shape is another, or it is not finite."""
    if isinstance(like, dict):
        if not isinstance(value, dict):
            raise Fault("type", f"A dict is expected, but {label} is {_kind(value)}.")
        for key in like:
            if key not in value:
                raise Fault("type", f"The key {key!r} is missing from {label}.")
        return {key: conform(value[key], like[key], rules, repr(key), False) for key in like}
    if _is_ragged(like):
        names = _part_names(like, label, rules.returns if top else ())
        wanted = f"{len(like)} items" + (f" ({', '.join(names)})" if names is rules.returns else "")
        if not isinstance(value, (list, tuple, np.ndarray)) or getattr(value, "ndim", 1) == 0:
            raise Fault("type", f"{wanted} are expected, but {label} is {_kind(value)}.")
        if len(value) != len(like):
            raise Fault("shape", f"{wanted} are expected, but {label} has {len(value)}.")
        return type(like)(conform(value[i], like[i], rules, names[i], False) for i in range(len(like)))
    if like is None or isinstance(like, str):
        if type(value) is not type(like):
            raise Fault("type", f"{'None' if like is None else 'A string'} is expected, but {label} is {_kind(value)}.")
        return value and value.strip().casefold()
    array, shape = _numbers(value, label), np.shape(like)
    if _axes(array.shape, rules) != _axes(shape, rules):
        if array.ndim == len(shape) == 1:
            raise Fault("shape", f"The length of {label} is {len(array)}, where {shape[0]} is expected.")
        raise Fault("shape", f"The shape of {label} is {array.shape}, where {shape} is expected.")
    if not np.isfinite(array).all():
        raise Fault("NaN", f"There is {'NaN' if np.isnan(array).any() else 'an infinite value'} in {label}.")
    return array.reshape(shape)


def _axes(shape: tuple[int, ...], rules: Rules) -> list[int]:
    return [size for i, size in enumerate(shape) if size != 1 or (rules.exact_shape and set(shape[:i]) - {1})]


def _leaves(yours: Any, other: Any, tolerance: Any, label: str, returns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Pairs of arrays or strings from two values of one form, each with its label and tolerance."""
    if isinstance(other, dict):
        parts = [(key, repr(key), key) for key in other]
    elif _is_ragged(other):
        parts = [(index, name, name) for index, name in enumerate(_part_names(other, label, returns))]
    else:
        yield label, yours, other, tolerance
        return
    for index, name, key in parts:
        own = tolerance.get(key) if isinstance(tolerance, dict) else tolerance
        yield from _leaves(yours[index], other[index], own, name, ())


def _excess(yours: Any, other: Any, tolerance: Any, both_sides: bool = False) -> np.ndarray:
    """Each entry's error as a multiple of what is allowed."""
    if other is None or isinstance(other, str):
        return np.array(0.0 if yours == (other and other.strip().casefold()) else np.inf)
    other = np.asarray(other, float)
    if tolerance is None:
        tolerance = 1e-5 + 1e-4 * np.abs(other).max(initial=0)
    below, above = np.maximum(np.broadcast_to(tolerance, 2), 1e-12)
    if both_sides:
        below = above = min(below, above)
    return np.abs(yours - other) / np.where(yours < other, below, above)


def distance(yours: Any, other: Any, trial: Trial, rules: Rules, both_sides: bool = False) -> float:
    """How far apart two outcomes are. Up to 1 is within the tolerance."""
    if isinstance(yours, Fault) or isinstance(other, Fault):
        alike = isinstance(yours, Fault) and isinstance(other, Fault) and yours.kind == other.kind
        return 0.0 if alike else np.inf
    try:
        yours = conform(yours, other, rules)
    except Fault:
        return np.inf
    leaves = _leaves(yours, other, trial.tolerance, "", rules.returns)
    worst = np.max([0, *(_excess(a, b, allowed, both_sides).max(initial=0) for _, a, b, allowed in leaves)])
    return np.inf if np.isnan(worst) else float(worst)


def difference(yours: Any, trial: Trial, rules: Rules) -> str | None:
    """What is wrong with an outcome, in a sentence, or None if it is right."""
    if isinstance(yours, Fault):
        return yours.text
    if rules.decimals is not None:
        return _short_difference(yours, trial.expected)
    try:
        yours = conform(yours, trial.expected, rules)
    except Fault as fault:
        return fault.text
    for label, a, b, allowed in _leaves(yours, trial.expected, trial.tolerance, "the result", rules.returns):
        excess = _excess(a, b, allowed)
        if not (excess <= 1).all():
            return _value_difference(label, a, b, allowed, excess)
    return None


def _value_difference(label: str, yours: Any, expected: Any, tolerance: Any, excess: np.ndarray) -> str:
    if isinstance(expected, str):
        return f"You gave {show(yours)} for {label}, where {expected!r} is expected."
    expected = np.asarray(expected, float)

    def explains(guess: np.ndarray) -> bool:
        return bool((_excess(yours, guess, None) <= 1).all())

    if expected.any() and explains(-expected):
        return f"The sign of {label} is flipped."
    if np.count_nonzero(expected) > 1 and np.ptp(expected) > 0:
        factor, shift = np.vdot(yours, expected) / np.vdot(expected, expected), np.mean(yours - expected)
        if factor and explains(factor * expected):
            return f"Every entry of {label} is {factor:.4g} times the expected one."
        if explains(expected + shift):
            return f"Every entry of {label} is off by {shift:.4g}."
    worst = tuple(int(index) for index in np.unravel_index(np.argmax(excess), excess.shape))
    place = f"The worst entry of {label} is at {list(worst)}:" if expected.size > 1 else f"For {label}"
    side = int(yours[worst] > expected[worst])
    within = "" if tolerance is None else f", within {np.broadcast_to(tolerance, 2)[side]:g}"
    return f"{place} you have {yours[worst]:.6g}, where {expected[worst]:.6g} is expected{within}."


def _digests(value: Any, rules: Rules) -> list[str]:
    """A short answer, row by row, in a form that can be compared but not read."""
    if isinstance(value, str):
        rows = [value.strip().casefold()]
    else:
        table = np.round(_numbers(value, f"`{rules.name}`") + 1e-6, rules.decimals or 0) + 0.0
        rows = [repr(row) for row in np.atleast_1d(np.squeeze(table)).tolist()]
    return [
        hashlib.sha256(f"{rules.name} {i} {row}".encode(errors="replace")).hexdigest() for i, row in enumerate(rows)
    ]


def _short_difference(yours: list[str], expected: list[str]) -> str | None:
    if len(yours) != len(expected):
        return f"It has {len(yours)} rows or entries, where {len(expected)} are expected."
    wrong = [index for index in range(len(expected)) if yours[index] != expected[index]]
    if not wrong:
        return None
    return (
        f"It first goes wrong in row {wrong[0] + 1}, counting from 1." if len(yours) > 1 else "The value is not right."
    )


# Trying an answer, and judging what came of it.

Call = Callable[..., Any]  # Gives an answer's plain result for plain inputs, or raises a Fault.


@contextlib.contextmanager
def tolerant() -> Iterator[None]:
    """Hides warnings, even if the notebook has turned them into errors. An answer that listens still hears them."""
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


def evaluate(namespace: Mapping[str, Any], rules: Rules, inputs: Sequence[Any]) -> Any:
    """The JSON form of a short answer, or of a function's result on `inputs`."""
    if rules.name not in namespace:
        raise Fault("missing", f"`{rules.name}` is not defined.")
    try:
        answer = namespace[rules.name]
        if rules.decimals is None:
            answer = answer(*(namespace[item.name] if isinstance(item, Named) else item for item in inputs))
        return encode(answer)
    except (Exception, SystemExit) as error:
        kind = type(error).__name__
        # Only a notebook's own lines are quoted, never the reference's.
        frames = traceback.walk_tb(error.__traceback__) if "get_ipython" in namespace else ()
        lines = [linecache.getline(at.f_code.co_filename, number) for at, number in frames if at.f_globals is namespace]
        text = f"It raised {kind}: {str(error)[:400]}".strip(": ")
        raise Fault(kind, text, "".join(lines[-1:]).strip()[:200]) from error


def caller(namespace: Mapping[str, Any], rules: Rules) -> Call:
    """Calls an answer in this process, on its own copy of the inputs."""
    return lambda *inputs: decode(evaluate(namespace, rules, copied(inputs)))


def attempt(call: Call, trial: Trial, rules: Rules, given: Mapping[str, Any]) -> Any:
    """An answer's outcome on one trial: plain data or a Fault. `given` holds the measuring functions."""
    try:
        if rules.decimals is not None:
            return _digests(call(), rules)
        if trial.measure is None:
            return call(*trial.inputs.values())
        inputs = copied(trial.inputs.values())
        return copied([given[trial.measure](lambda *args: conform(call(*args), trial.like, rules), *inputs)])[0]
    except Fault as fault:
        return fault
    except (ValueError, ArithmeticError) as error:
        return Fault("unmeasurable", f"Its results could not be measured: {error}")


def _loads(code: CodeType) -> Iterator[tuple[bool, Any]]:
    """Each name that some code reads, and whether it is a global one."""
    for step in dis.get_instructions(code):
        if "LOAD" in step.opname and step.opname not in ("LOAD_CONST", "LOAD_ATTR"):
            for name in step.argval if isinstance(step.argval, tuple) else [step.argval]:
                yield step.opname == "LOAD_GLOBAL", name
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _loads(inner)


def variables_read(namespace: Mapping[str, Any], name: str) -> list[str]:
    """The notebook's arrays and numbers that a function reads. A CONSTANT counts only if an argument goes unused."""
    function = namespace.get(name)
    if not inspect.isfunction(function):
        return []
    code = function.__code__
    loads = set(_loads(code))
    ignores_argument = any((False, argument) not in loads for argument in code.co_varnames[: code.co_argcount])

    def is_data(key: str) -> bool:
        value = namespace.get(key)
        if isinstance(value, numbers.Real):
            return abs(float(value)) > 1e-6 and (ignores_argument or not key.isupper())
        return isinstance(value, np.ndarray)

    return sorted(key for is_global, key in loads if is_global and is_data(key))


@dataclass(frozen=True)
class Known:
    """A known mistake, with a way to get its outcome on the trial of a given index."""

    name: str
    hint: str
    outcome: Callable[[int], Any]


@dataclass(frozen=True)
class Verdict:
    status: str
    detail: str = ""
    mistake: str = ""
    hint: str = ""
    example: dict[str, str] = field(default_factory=dict)  # "inputs", "yours" and "expected", as far as they are known

    def __str__(self) -> str:
        lines = [f"Likely mistake: {self.mistake}.", f"Hint: {self.hint}"] if self.mistake else []
        parts = (f"{name}:\n    " + text.replace("\n", "\n    ") for name, text in self.example.items())
        return "\n".join([*lines, self.detail, *parts])


def _gap(known: Known, yours: dict[int, Any], wrong: Collection[int], trials: Sequence[Trial], rules: Rules) -> float:
    """How far an answer's outcomes are from a mistake's, or infinity if it is not that mistake."""
    total, evidence = 0.0, False
    for index in sorted(yours, key=lambda index: index not in wrong):
        trial, theirs = trials[index], known.outcome(index)
        if (difference(theirs, trial, rules) is None) == (index in wrong):
            if trial.measure and index not in wrong:
                total += 1
                continue
            return np.inf
        if index in wrong:
            gap = distance(yours[index], theirs, trial, rules, both_sides=True)
            reach = NEAR * distance(trial.expected, theirs, trial, rules, both_sides=True) if trial.measure else 1
            if gap > 1 and not gap < reach < np.inf and not _same_fault(yours[index], theirs, trial, rules):
                return np.inf
            total += min(gap, 1e6)
            # Many slips raise a ValueError, so an error of the same kind is not evidence by itself.
            evidence |= not isinstance(theirs, Fault) or theirs.text == getattr(yours[index], "text", None)
    return total if evidence else np.inf


def _same_fault(yours: Any, theirs: Any, trial: Trial, rules: Rules) -> bool:
    """Whether two results cannot be compared, for the same reason, such as NaN in the same part."""
    uncomparable = distance(theirs, theirs, trial, rules) == np.inf
    return uncomparable and difference(yours, trial, rules) == difference(theirs, trial, rules)


def judge(
    outcome: Callable[[Trial], Any],
    trials: Sequence[Trial],
    rules: Rules,
    mistakes: Iterable[Known],
    variables: Callable[[], list[str]],
) -> Verdict:
    """Tries an answer on the trials. Metric targets are slow and noisy, so they come last and end at the first miss."""
    yours: dict[int, Any] = {}
    wrong: dict[int, str] = {}
    for measured in (False, True):
        for index, trial in enumerate(trials):
            if bool(trial.measure) == measured:
                yours[index] = outcome(trial)
                if problem := difference(yours[index], trial, rules):
                    wrong[index] = problem
                    if measured:
                        break
        if wrong:
            break
    else:
        return Verdict(PASSED)
    if all(isinstance(item, Fault) and item.kind == "NotImplementedError" for item in yours.values()):
        return Verdict(NOT_ATTEMPTED, "It still raises NotImplementedError.")

    index = min(wrong, key=lambda i: sum(getattr(item, "size", 1) for item in trials[i].inputs.values()))
    detail, example = wrong[index], _example(yours[index], trials[index], rules)
    gaps = [(_gap(known, yours, wrong, trials, rules), known) for known in mistakes]
    gap, nearest = min(gaps, key=lambda pair: pair[0], default=(np.inf, None))
    if nearest and gap < np.inf:
        return Verdict(FAILED, detail, nearest.name, nearest.hint, example)
    if read := variables():
        detail = f"It reads {', '.join(f'`{name}`' for name in read)} from the notebook. {detail}"
        return Verdict(FAILED, detail, NOTEBOOK_VARIABLE, NOTEBOOK_VARIABLE_HINT, example)
    return Verdict(FAILED, detail, example=example)


def _example(yours: Any, trial: Trial, rules: Rules) -> dict[str, str]:
    if rules.decimals is not None or (isinstance(yours, Fault) and yours.kind == "missing"):
        return {}

    def result(value: Any) -> str:
        named = isinstance(value, (tuple, list)) and len(value) == len(rules.returns) > 0 and not trial.measure
        return (
            "\n".join(_entry(name, value[i], " = ") for i, name in enumerate(rules.returns)) if named else show(value)
        )

    example = {"inputs": "\n".join(_entry(name, value, " = ") for name, value in trial.inputs.items())}
    if not isinstance(yours, Fault):
        example["yours"] = result(yours)
    elif yours.line:
        example["failing line"] = yours.line
    return {**example, "expected": result(trial.expected)}


# The self-check in the notebook.


class NotYet(AssertionError):
    """An answer that does not pass its self-check."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # IPython shows this in place of the traceback.


def _self_check(stored: dict[str, Any], namespace: Mapping[str, Any]) -> Verdict:
    rules = Rules(**stored["rules"])
    trials = [Trial(**{key: decode(item) for key, item in trial.items()}) for trial in stored["trials"]]
    for trial in trials:
        if trial.measure and trial.measure not in namespace:
            return Verdict(FAILED, f"First run the cell that defines `{trial.measure}`.")
    mistakes = [Known(name, hint, decode(outcomes).__getitem__) for name, hint, outcomes in stored["mistakes"]]
    call = caller(namespace, rules)
    with quiet():
        return judge(
            lambda trial: attempt(call, trial, rules, namespace),
            trials,
            rules,
            mistakes,
            lambda: variables_read(namespace, rules.name),
        )


def check(name: str) -> None:
    """Tries the notebook's answer of this name, and says what is wrong with it, if anything."""
    path = Path(__file__).with_name("selfcheck.json")
    if not path.exists():
        raise NotYet(f"{path.name} is missing. Put all the files of the assignment's folder beside this notebook.")
    stored = json.loads(path.read_text(encoding="utf-8"))
    if name not in stored:
        raise NotYet(f"This {path.name} has no exercise {name!r}. Is it from another assignment's folder?")
    namespace = inspect.currentframe().f_back.f_globals  # type: ignore[union-attr]
    verdict = _self_check(stored[name], namespace)
    if verdict.status == PASSED:
        print(f"✓ {name} passes its self-check.")
        return
    uses = [name]
    for used in uses:
        if inspect.isfunction(function := namespace.get(used)):
            uses += {key for is_global, key in _loads(function.__code__) if is_global} - set(uses)
    for earlier in list(stored)[: list(stored).index(name)]:
        if earlier in uses and _self_check(stored[earlier], namespace).status != PASSED:
            raise NotYet(f"✗ {name} uses `{earlier}`, which is not right yet. Mend that first.")
    if name not in namespace:
        raise NotYet(f"✗ {name} is not defined yet. Write your answer in the cell above, and run that cell.")
    if verdict.status == NOT_ATTEMPTED:
        raise NotYet(f"✗ {name} is not written yet. Replace the `raise NotImplementedError()` line, and run that cell.")
    raise NotYet(f"✗ {name} is not right yet.\n{verdict}")
