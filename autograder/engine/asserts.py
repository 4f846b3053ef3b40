"""Marks an assert cell of an ordinary nbgrader assignment from what came of running it."""

import ast
import builtins
import math
import re
from collections.abc import Callable, Iterable, Iterator

from autograder.compare.diagnosis import Verdict
from autograder.compare.status import Status
from autograder.engine.result import Hold
from autograder.notebook.code import analyse
from autograder.notebook.lesson import LessonCell
from autograder.sandbox.protocol import CellError, CellRun

# The same cell in the solution's own run, if that reached its end. It is made only when needed.
Model = Callable[[], CellRun | None]
SCORE_WORDS = re.compile("score|point|credit|mark|grade|total|pts", re.IGNORECASE)
Outcome = tuple[float | None, Verdict, Hold | None]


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


def _is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return bool(re.search("assert|check|test", ast.unparse(node.value.func), re.IGNORECASE))
    return isinstance(node, ast.Assert | ast.Raise)


def _outside_assertions(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not _is_assertion(node):
        for inner in ast.iter_child_nodes(node):
            yield from _outside_assertions(inner)


def _value(ran: CellRun) -> float | None:
    return 0.0 if ran.is_false else ran.number


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


class _Form:
    """What a test's code suggests about its last value."""

    def __init__(self, test: LessonCell) -> None:
        statements = [statement.node for statement in analyse(test.full_source).statements]
        nodes = [node for statement in statements for node in _outside_assertions(statement)]
        assertions = [node for node in nodes if _is_assertion(node) and node is not statements[-1]]
        shown = _names(statements[-1:])
        self.can_fail = bool(assertions) and not any(isinstance(node, ast.Try) for node in nodes)
        self.keeps_score = any(isinstance(node, ast.Try | ast.Compare | ast.If) for node in nodes)
        self.is_asserted = self.can_fail and shown <= _names(assertions) | vars(builtins).keys()
        self.is_called_a_score = any(map(SCORE_WORDS.search, shown))


def _only_displays(test: LessonCell, ran: CellRun, model: CellRun) -> bool:
    """Whether a test's last value is no score.

    That the solution's is not full marks may also be a fault of the test, so it takes more signs.
    """
    form, ours, theirs, points = _Form(test), _value(model), _value(ran), test.points or 0
    if ours is None:
        return form.can_fail and not ran.is_false
    if math.isclose(ours, points):  # An accuracy of 1 may stand in a cell of one point.
        return form.is_asserted and not (form.keeps_score or form.is_called_a_score)
    is_alike = bool(ours and theirs and math.isclose(ours, theirs, rel_tol=1e-6))
    if is_alike and ours > points:
        return True
    if model.is_numpys:  # Stock nbgrader reads no score from a numpy number.
        return form.can_fail or (is_alike and not form.keeps_score)
    return (form.is_asserted or (form.can_fail and is_alike)) and not form.keeps_score


def _score(test: LessonCell, ran: CellRun, value: float) -> tuple[float | None, Verdict]:
    if ran.is_false:
        return 0.0, Verdict(Status.FAILED, "The test's last line is False.")
    if value > (test.points or 0):
        detail = f"The test gave more than its {test.points:g} points, so a person has to mark it."
        return None, Verdict(Status.AWAITING, detail)
    if value > 0:
        return value, Verdict(Status.PARTLY_RIGHT, "Some of the tests passed.")
    return 0.0, Verdict(Status.FAILED, "The test gave no credit.")


def _by_last_line(test: LessonCell, ran: CellRun, model: Model) -> Outcome:
    points, value = test.points or 0.0, _value(ran)
    if value is None or (math.isclose(value, points) and not ran.is_false):
        return points, Verdict(Status.PASSED), None
    ours, hold = model(), None
    if ours and _only_displays(test, ran, ours):
        return points, Verdict(Status.PASSED), None
    if ours and (its_value := _value(ours)) is not None and not math.isclose(its_value, points):
        hold = Hold(
            f"The last line of `{test.grade_id}` gives the solution itself "
            f"{its_value:g} of {points:g}.",
            "If that is no score, end the line with `;`. Or else mend the test. Grade again.",
        )
    return *_score(test, ran, value), hold


def _complaints(ran: CellRun) -> set[str]:
    return {re.sub(r"\d[\d.e-]*", "", complaint.text) for complaint in ran.complaints}


def mark(test: LessonCell, ran: CellRun, model: Model, saw_hidden_test: bool) -> Outcome:
    if ran.error:
        return 0.0, _verdict_on_error(test, ran.error, saw_hidden_test), None
    # nbgrader fails a cell that writes to stderr, and so a test may report in that way.
    reported = Verdict(Status.FAILED, "A test reported an error.")
    if any(complaint.is_conditional for complaint in ran.complaints):
        return 0.0, reported, None
    if ran.complaints and (ours := model()) and _complaints(ran) - _complaints(ours):
        hold = Hold(
            f"`{test.grade_id}` writes to stderr for the solution too, but in other words.",
            "Have the test fail by an assert, and grade again; or mark it by hand in Formgrader.",
        )
        return 0.0, reported, hold if ours.complaints else None
    return _by_last_line(test, ran, model)
