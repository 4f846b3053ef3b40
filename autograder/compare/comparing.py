"""Compares an answer's outcome with the expected one: first the form, then the values."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.compare.values import Failure, Place, as_numbers, conform, decode, encode, kind_of


@dataclass(frozen=True)
class Rules:
    """What an exercise asks for, whatever the inputs."""

    name: str
    returns: Sequence[str] = ()
    exact_shape: bool = False
    decimals: int | None = None  # of a short answer, whose expected value is kept as digests

    @property
    def is_short_answer(self) -> bool:
        return self.decimals is not None

    @property
    def place(self) -> Place:
        return Place(item_names=self.returns, exact_shape=self.exact_shape)


@dataclass(frozen=True)
class Trial:
    """One case, with the reference's outcome."""

    inputs: dict[str, Any]
    expected: Any
    tolerance: Any = None
    measure: str | None = None
    like: Any = None  # with a measure, the form of the answer's own result

    def encoded(self) -> dict[str, Any]:
        return {key: encode(value) for key, value in vars(self).items()}

    @classmethod
    def decoded(cls, fields: dict[str, Any]) -> Trial:
        return cls(**{key: decode(item) for key, item in fields.items()})


def _leaves(yours: Any, other: Any, tolerance: Any, place: Place) -> Iterator[tuple[Any, ...]]:
    """The pairs that are compared whole in two values of one form, with tolerance and label."""
    parts = kind_of(other).parts(other, place)
    if parts is None:
        yield yours, other, tolerance, place.label
        return
    for index, key, inner in parts:
        own_tolerance = tolerance.get(key) if isinstance(tolerance, dict) else tolerance
        yield from _leaves(yours[index], other[index], own_tolerance, inner)


def distance(yours: Any, other: Any, trial: Trial, rules: Rules, both_sides: bool = False) -> float:
    """How far apart two outcomes are. Up to 1 is within the tolerance."""
    if isinstance(yours, Failure) and isinstance(other, Failure) and yours.kind == other.kind:
        return 0.0
    if isinstance(yours, Failure) or isinstance(other, Failure):
        return np.inf
    try:
        yours = conform(yours, other, rules.place)
    except Failure:
        return np.inf
    worst = 0.0
    for mine, theirs, tolerance, _ in _leaves(yours, other, trial.tolerance, rules.place):
        excess = kind_of(theirs).excess(mine, theirs, tolerance, both_sides).max(initial=0)
        if np.isnan(excess):
            return np.inf
        worst = max(worst, float(excess))
    return worst


def difference(yours: Any, trial: Trial, rules: Rules) -> str | None:
    """What is wrong with an outcome, in a sentence, or None if it is right."""
    if isinstance(yours, Failure):
        return yours.text
    if rules.is_short_answer:
        return _short_difference(yours, trial.expected)
    try:
        yours = conform(yours, trial.expected, rules.place)
    except Failure as failure:
        return failure.text
    leaves = _leaves(yours, trial.expected, trial.tolerance, rules.place)
    for mine, expected, tolerance, label in leaves:
        kind = kind_of(expected)
        if not (kind.excess(mine, expected, tolerance, False) <= 1).all():
            return kind.explain(mine, expected, tolerance, label)
    return None


def wrong_parts(yours: Any, trial: Trial, rules: Rules) -> dict[str, bool]:
    """Whether each named part of an outcome is wrong. The name of the whole is ""."""
    expected = trial.expected
    has_names = isinstance(expected, dict) or (rules.returns and not trial.measure)
    parts = kind_of(expected).parts(expected, rules.place) if has_names else None
    if isinstance(expected, dict):
        is_alike = isinstance(yours, dict) and yours.keys() >= expected.keys()
    else:
        is_alike = (
            parts is not None and isinstance(yours, (list, tuple)) and len(yours) == len(parts)
        )
    if not (parts and is_alike):
        return {"": distance(yours, expected, trial, rules) > 1}
    found, tolerance, inner = {}, trial.tolerance, Rules(rules.name, (), rules.exact_shape)
    for index, key, place in parts:
        part = Trial(
            {}, expected[index], tolerance.get(key) if isinstance(tolerance, dict) else tolerance
        )
        found[place.label] = distance(yours[index], expected[index], part, inner) > 1
    return found


def _rounded(table: np.ndarray, decimals: int) -> np.ndarray:
    """Half rounds up, whatever a float32 or a sum has made of it."""
    is_short = table.astype(np.float32) == table
    slack = np.minimum(np.where(is_short, 1e-7, 1e-12) * np.abs(table), 0.1**decimals / 100)
    return np.round(table + slack, decimals) + 0.0


def row_digests(value: Any, rules: Rules) -> list[str]:
    """A short answer, row by row, in a form that can be compared but not read."""
    if isinstance(value, str):
        rows = [value.strip().casefold()]
    else:
        table = _rounded(as_numbers(value, f"`{rules.name}`"), rules.decimals or 0)
        rows = [repr(row) for row in np.atleast_1d(np.squeeze(table)).tolist()]
    digests = []
    for index, row in enumerate(rows):
        salted = f"{rules.name} {index} {row}".encode(errors="replace")
        digests.append(hashlib.sha256(salted).hexdigest())
    return digests


def _short_difference(yours: list[str], expected: list[str]) -> str | None:
    if yours == expected:
        return None
    if len(yours) != len(expected):
        return f"It has {len(yours)} rows or entries, where {len(expected)} are expected."
    if len(yours) == 1:
        return "The value is not right."
    first = next(index for index, row in enumerate(expected) if yours[index] != row)
    return f"It first goes wrong in row {first + 1}, counting from 1."
