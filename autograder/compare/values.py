"""Plain data, which is all that passes between an answer and its check. Each kind is one class."""

from __future__ import annotations

import base64
import functools
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

DEEPEST_VALUE = 8
MOST_ITEMS_SHOWN = 12


@dataclass(frozen=True)
class Opaque:
    """Stands for an object that is not plain data."""

    type_name: str

    def __repr__(self) -> str:
        return f"<{self.type_name}>"


@dataclass(frozen=True)
class NotebookFunction:
    """Stands for the notebook's function of this name."""

    name: str

    def __repr__(self) -> str:
        return self.name


class Failure(Exception):
    """An answer gave no usable result. `kind` is its error's name, or a word for what else."""

    def __init__(self, kind: str, text: str, line: str = "", shapes: str = "") -> None:
        super().__init__(kind, text)
        self.kind = kind
        self.text = text
        self.line = line  # that raised the error
        self.shapes = shapes  # of the arrays in that line
        # The number of that line, and its function. These stay in the process where it ran.
        self.number, self.place = 0, ""


@dataclass(frozen=True)
class Place:
    """Where in a result a value lies, and how strictly its shape is held."""

    label: str = "the result"
    item_names: Sequence[str] = ()
    exact_shape: bool = False

    def inside(self, label: str) -> Place:
        return Place(label, (), self.exact_shape)


class Kind:
    """How one kind of value travels, is shown and is compared. The default is as numbers."""

    types: tuple[type, ...] = ()
    tag = ""  # of its JSON form, where JSON has none of its own
    is_container = False

    def holds(self, cls: type) -> bool:
        return issubclass(cls, self.types)

    def encode(self, value: Any, depth: int) -> Any:
        raise NotImplementedError

    def decode(self, body: Any, depth: int) -> Any:
        raise NotImplementedError

    def show(self, value: Any, room: int) -> str:
        return repr(value)

    def parts(self, value: Any, place: Place) -> list[tuple[Any, Any, Place]] | None:
        """The index, tolerance's key and place of each part, or None if it is compared whole."""
        return None

    def conform(self, value: Any, like: Any, place: Place) -> Any:
        """`value` in the form of `like`, which is of this kind. Raises a Failure."""
        array, shape = as_numbers(value, place.label), np.shape(like)
        if _axes(array.shape, place.exact_shape) != _axes(shape, place.exact_shape):
            if array.ndim == len(shape) == 1:
                problem = f"The length of {place.label} is {len(array)}, where {shape[0]}"
            else:
                problem = f"The shape of {place.label} is {array.shape}, where {shape}"
            raise Failure("shape", f"{problem} is expected.")
        if np.isnan(array).any():
            raise Failure("NaN", f"There is NaN in {place.label}.")
        if np.isinf(array).any():
            raise Failure("NaN", f"There is an infinite value in {place.label}.")
        return array.reshape(shape)

    def excess(self, yours: Any, expected: Any, tolerance: Any, both_sides: bool) -> np.ndarray:
        """Each entry's error as a multiple of what is allowed."""
        expected = np.asarray(expected, float)
        if tolerance is None:
            tolerance = 1e-5 + 1e-4 * np.abs(expected).max(initial=0)
        below, above = np.maximum(np.broadcast_to(tolerance, 2), 1e-12)
        if both_sides:
            below = above = min(below, above)
        return np.abs(yours - expected) / np.where(yours < expected, below, above)

    def explain(self, yours: Any, expected: Any, tolerance: Any, label: str) -> str:
        """A sentence on values that are out of tolerance."""
        expected = np.asarray(expected, float)

        def fits(guess: np.ndarray) -> bool:
            return bool((self.excess(yours, guess, None, False) <= 1).all())

        if expected.any() and fits(-expected):
            return f"The sign of {label} is flipped."
        if np.count_nonzero(expected) > 1 and np.ptp(expected) > 0:
            factor = np.vdot(yours, expected) / np.vdot(expected, expected)
            if factor and fits(factor * expected):
                return f"Every entry of {label} is {factor:.4g} times the expected one."
            shift = np.mean(yours - expected)
            if fits(expected + shift):
                return f"Every entry of {label} is off by {shift:.4g}."

        excess = self.excess(yours, expected, tolerance, False)
        worst = tuple(int(index) for index in np.unravel_index(np.argmax(excess), excess.shape))
        where = f"For {label}"
        if expected.size > 1:
            where = f"The worst entry of {label} is at {list(worst)}:"
        within = ""
        if tolerance is not None:
            side = int(yours[worst] > expected[worst])
            within = f", within {np.broadcast_to(tolerance, 2)[side]:g}"
        have, want = f"{yours[worst]:.6g}", f"{expected[worst]:.6g}"
        return f"{where} you have {have}, where {want} is expected{within}."


class NoneKind(Kind):
    types = (type(None),)

    def encode(self, value: Any, depth: int) -> Any:
        return None

    def conform(self, value: Any, like: Any, place: Place) -> Any:
        if value is not None:
            raise _wrong_type("None is", value, place.label)
        return None

    def excess(self, yours: Any, expected: Any, tolerance: Any, both_sides: bool) -> np.ndarray:
        return np.array(0.0)


class TextKind(Kind):
    types = (str,)

    def encode(self, value: Any, depth: int) -> Any:
        return str(value)

    def conform(self, value: Any, like: Any, place: Place) -> Any:
        if not isinstance(value, str):
            raise _wrong_type("A string is", value, place.label)
        return value.strip().casefold()

    def excess(self, yours: Any, expected: Any, tolerance: Any, both_sides: bool) -> np.ndarray:
        return np.array(0.0 if yours == expected.strip().casefold() else np.inf)

    def explain(self, yours: Any, expected: Any, tolerance: Any, label: str) -> str:
        return f"You gave {show(yours)} for {label}, where {expected!r} is expected."


class NumberKind(Kind):
    types = (numbers.Real, np.bool_)

    def encode(self, value: Any, depth: int) -> Any:
        if isinstance(value, (bool, np.bool_)):
            return bool(value)
        if isinstance(value, numbers.Integral):
            return int(value)
        return float(value)

    def show(self, value: Any, room: int) -> str:
        if isinstance(value, float):
            return f"{value:.5g}"
        return repr(value)


class ArrayKind(Kind):
    tag = "array"
    is_container = True
    dtypes = {"b": "bool", "f": "<f8", "i": "<i8", "u": "<i8"}

    def holds(self, cls: type) -> bool:
        return hasattr(cls, "__array__")

    def encode(self, value: Any, depth: int) -> Any:
        array = np.asarray(value)
        if array.dtype.kind not in self.dtypes:
            return encode(array.tolist(), depth + 1)
        dtype = self.dtypes[array.dtype.kind]
        content = base64.b64encode(array.astype(dtype).tobytes()).decode()
        return {"array": [dtype, array.shape, content]}

    def decode(self, body: Any, depth: int) -> Any:
        dtype, shape, content = body
        if dtype not in self.dtypes.values():
            raise ValueError("not an array of numbers")
        return np.frombuffer(base64.b64decode(content), dtype).reshape(shape).copy()

    def show(self, value: Any, room: int) -> str:
        value = np.asarray(value)
        if value.ndim == 0:
            return f"{float(value):.5g}"
        if value.dtype.kind == "f":
            value = value + 0.0  # No "-0."
        return np.array2string(
            value, precision=4, suppress_small=True, threshold=30, edgeitems=2, separator=", "
        )


class DictKind(Kind):
    types = (Mapping,)
    tag = "dict"
    is_container = True

    def encode(self, value: Any, depth: int) -> Any:
        pairs = [[encode(key, depth + 1), encode(item, depth + 1)] for key, item in value.items()]
        return {"dict": pairs}

    def decode(self, body: Any, depth: int) -> Any:
        return {decode(key, depth + 1): decode(item, depth + 1) for key, item in body}

    def show(self, value: Any, room: int) -> str:
        return show_named(list(value.items())[:MOST_ITEMS_SHOWN], ": ")

    def parts(self, value: Any, place: Place) -> list[tuple[Any, Any, Place]]:
        return [(key, key, place.inside(repr(key))) for key in value]

    def conform(self, value: Any, like: Any, place: Place) -> Any:
        if not isinstance(value, dict):
            raise _wrong_type("A dict is", value, place.label)
        for key in like:
            if key not in value:
                raise Failure("type", f"The key {key!r} is missing from {place.label}.")
        return {key: conform(value[key], like[key], at) for key, _, at in self.parts(like, place)}


class SequenceKind(Kind):
    """A list of numbers is compared as an array. A tuple, or any other list, item by item."""

    types = (list, tuple, range)
    tag = "tuple"
    is_container = True

    def encode(self, value: Any, depth: int) -> Any:
        items = [encode(item, depth + 1) for item in value]
        if isinstance(value, tuple):
            return {"tuple": items}
        return items

    def decode(self, body: Any, depth: int) -> Any:
        return tuple(decode(item, depth + 1) for item in body)

    def show(self, value: Any, room: int) -> str:
        items = [show(item, room // 2).replace("\n", "\n ") for item in value[:MOST_ITEMS_SHOWN]]
        if len(value) > MOST_ITEMS_SHOWN:
            items.append("...")
        separator = ",\n " if any("\n" in item for item in items) else ", "
        joined = separator.join(items)
        if not isinstance(value, tuple):
            return f"[{joined}]"
        if len(value) == 1:
            return f"({joined},)"
        return f"({joined})"

    def parts(self, value: Any, place: Place) -> list[tuple[Any, Any, Place]] | None:
        has_parts = any(isinstance(item, (np.ndarray, tuple, dict, str)) for item in value)
        if not (has_parts or isinstance(value, tuple)):
            return None
        names = place.item_names
        if len(names) != len(value):
            names = [f"item {index} of {place.label}" for index in range(len(value))]
        return [(index, name, place.inside(name)) for index, name in enumerate(names)]

    def conform(self, value: Any, like: Any, place: Place) -> Any:
        parts = self.parts(like, place)
        if parts is None:
            return super().conform(value, like, place)
        wanted = f"{len(like)} items"
        if like and len(place.item_names) == len(like):
            wanted += f" ({', '.join(place.item_names)})"
        if not isinstance(value, (list, tuple, np.ndarray)) or getattr(value, "ndim", 1) == 0:
            raise _wrong_type(f"{wanted} are", value, place.label)
        if len(value) != len(like):
            raise Failure("shape", f"{wanted} are expected, but {place.label} has {len(value)}.")
        return type(like)(conform(value[index], like[index], at) for index, _, at in parts)


class FunctionKind(Kind):
    types = (NotebookFunction,)
    tag = "named"

    def encode(self, value: Any, depth: int) -> Any:
        return {"named": value.name}

    def decode(self, body: Any, depth: int) -> Any:
        return NotebookFunction(str(body))


class FailureKind(Kind):
    types = (Failure,)
    tag = "fault"

    def encode(self, value: Any, depth: int) -> Any:
        return {"fault": [value.kind, value.text, value.line, value.shapes]}

    def decode(self, body: Any, depth: int) -> Any:
        return Failure(*(str(text)[:1000] for text in body))


class OpaqueKind(Kind):
    types = (object,)
    tag = "opaque"

    def encode(self, value: Any, depth: int) -> Any:
        if isinstance(value, Opaque):
            return {"opaque": value.type_name}
        return {"opaque": type(value).__name__}

    def decode(self, body: Any, depth: int) -> Any:
        return Opaque(str(body))


# A value is of the first kind that holds its type.
KINDS = (
    NoneKind(),
    TextKind(),
    NumberKind(),
    FunctionKind(),
    FailureKind(),
    DictKind(),
    SequenceKind(),
    ArrayKind(),
    OpaqueKind(),
)
KIND_BY_TAG = {kind.tag: kind for kind in KINDS if kind.tag}


@functools.cache
def _kind_of_type(cls: type) -> Kind:
    return next(kind for kind in KINDS if kind.holds(cls))


def kind_of(value: Any) -> Kind:
    cls: type = type(value)
    return _kind_of_type(cls)


def encode(value: Any, depth: int = 0) -> Any:
    """A JSON form of `value`."""
    kind = kind_of(value)
    if kind.is_container and depth >= DEEPEST_VALUE:
        kind = KIND_BY_TAG["opaque"]
    return kind.encode(value, depth)


def decode(tree: Any, depth: int = 0) -> Any:
    """The value behind a JSON form. It builds nothing but plain data, whoever wrote the form."""
    if depth > DEEPEST_VALUE + 1:
        raise ValueError("nested too deeply")
    if isinstance(tree, list):
        return [decode(item, depth + 1) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, body),) = tree.items()
    return KIND_BY_TAG[tag].decode(body, depth)


def copied(values: Iterable[Any]) -> list[Any]:
    """Plain copies, which the receiver is free to change."""
    return decode(encode(list(values)))


def conform(value: Any, like: Any, place: Place) -> Any:
    """`value` in the form of `like`. Raises a Failure for another type or shape, or for NaN."""
    return kind_of(like).conform(value, like, place)


def show(value: Any, room: int = 600) -> str:
    """A short text for a plain value."""
    text = kind_of(value).show(value, room)
    if len(text) > room:
        return text[:room] + " ..."
    return text


def show_named(pairs: Iterable[tuple[Any, Any]], sign: str) -> str:
    """A line for each name and its value, with the value's further lines indented below it."""
    lines = []
    for name, value in pairs:
        label = f"{name}{sign}"
        lines.append(label + show(value).replace("\n", "\n" + " " * min(len(label), 20)))
    return "\n".join(lines)


def as_numbers(value: Any, label: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError:
        text = f"The parts of {label} differ in size, where one array is expected."
        raise Failure("type", text) from None
    if array.dtype.kind not in "biuf":
        advice = " Is a `return` missing?" if value is None else ""
        raise _wrong_type("Numbers are", value, label, advice)
    return array.astype(float)


def _wrong_type(wanted: str, value: Any, label: str, advice: str = "") -> Failure:
    if value is None:
        found = "None"
    elif isinstance(value, Opaque):
        found = f"a {value.type_name}"
    else:
        found = f"of type {type(value).__name__}"
    return Failure("type", f"{wanted} expected, but {label} is {found}.{advice}")


def _axes(shape: tuple[int, ...], exact: bool) -> list[int]:
    """A shape without the axes of length 1 that may come and go: all, or only the leading ones."""
    axes: list[int] = []
    for size in shape:
        if size != 1 or (exact and axes):
            axes.append(size)
    return axes
