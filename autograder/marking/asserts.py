"""Marks an assert cell of an ordinary nbgrader assignment from what came of running it."""

import builtins

from autograder.marking.result import AWAITS_MARK, PARTLY_RIGHT
from autograder.notebooks.lesson import Part
from autograder.sandbox.session import Error, Ran
from autograder.selfcheck import FAILED, NOT_ATTEMPTED, PASSED, Verdict


def describe(error: Error, discreet: bool) -> str:
    """An error for a student's eyes. Once a child has seen a hidden test, any text from it might quote that test."""
    if not discreet:
        return str(error)[:600]
    return error.kind if isinstance(getattr(builtins, error.kind, None), type) else "an error"


def mark(part: Part, ran: Ran, discreet: bool) -> tuple[float | None, Verdict]:
    points = part.points or 0.0
    if error := ran.error:
        if error.kind == "NotImplementedError":
            return 0.0, Verdict(NOT_ATTEMPTED, "The answer still raises NotImplementedError.")
        lines = part.full_source.split("\n")
        line = lines[error.line - 1] if 0 < error.line <= len(lines) else ""
        if line.strip() and line in part.source.split("\n"):
            return 0.0, Verdict(FAILED, f"A test raised {describe(error, discreet)}.", example={"test": line.strip()})
        return 0.0, Verdict(
            FAILED, f"A {'hidden ' * (part.source != part.full_source)}test raised {describe(error, discreet)}."
        )
    if ran.false:
        return 0.0, Verdict(FAILED, "The test's last line is False.")
    if ran.number is None or ran.number == points:
        return points, Verdict(PASSED)
    if ran.number > points:
        return None, Verdict(AWAITS_MARK, f"The test gave more than its {points:g} points, so a person has to mark it.")
    if ran.number > 0:
        return ran.number, Verdict(PARTLY_RIGHT, "Some of the tests passed.")
    return 0.0, Verdict(FAILED, "The test gave no credit.")
