"""Marks an assert cell of an ordinary nbgrader assignment from what came of running it."""

import builtins

from autograder.compare.diagnosis import Verdict
from autograder.compare.status import Status
from autograder.notebook.lesson import LessonCell
from autograder.sandbox.protocol import CellError, CellRun


def describe(error: CellError, saw_hidden_test: bool) -> str:
    """An error for a student's eyes. A child that has seen a hidden test might quote it."""
    if not saw_hidden_test:
        return str(error)[:600]
    if isinstance(getattr(builtins, error.kind, None), type):
        return error.kind
    return "an error"


def _verdict_on_error(test: LessonCell, error: CellError, saw_hidden_test: bool) -> Verdict:
    if error.kind == "NotImplementedError":
        return Verdict(Status.NOT_ATTEMPTED, "The answer still raises NotImplementedError.")
    raised = f"raised {describe(error, saw_hidden_test)}."
    lines = test.full_source.split("\n")
    line = lines[error.line - 1] if 0 < error.line <= len(lines) else ""
    if line.strip() and line in test.source.split("\n"):
        return Verdict(Status.FAILED, f"A test {raised}", example={"test": line.strip()})
    if test.has_hidden_text:
        return Verdict(Status.FAILED, f"A hidden test {raised}")
    return Verdict(Status.FAILED, f"A test {raised}")


def mark(test: LessonCell, ran: CellRun, saw_hidden_test: bool) -> tuple[float | None, Verdict]:
    points = test.points or 0.0
    if ran.error:
        return 0.0, _verdict_on_error(test, ran.error, saw_hidden_test)
    if ran.is_false:
        return 0.0, Verdict(Status.FAILED, "The test's last line is False.")
    if ran.number is None or ran.number == points:
        return points, Verdict(Status.PASSED)
    if ran.number > points:
        detail = f"The test gave more than its {points:g} points, so a person has to mark it."
        return None, Verdict(Status.AWAITING, detail)
    if ran.number > 0:
        return ran.number, Verdict(Status.PARTLY_RIGHT, "Some of the tests passed.")
    return 0.0, Verdict(Status.FAILED, "The test gave no credit.")
