"""What grading one submission found. It is stored as `result.json`, and feeds the gradebook and every page."""

import enum
from dataclasses import dataclass, field

from autograder.selfcheck import Verdict

AWAITS_MARK = "awaiting a mark"  # A Verdict's status, beside passed, failed and not attempted.
PARTLY_RIGHT = "partly right"


class Outcome(enum.StrEnum):
    GRADED = "graded"
    UNGRADABLE = "could not grade"
    GRADER_FAULT = "grader fault"


@dataclass(frozen=True)
class Mark:
    """The automatic mark of one graded cell. `score` is None where only a person can give it."""

    grade_id: str
    title: str
    points: float
    score: float | None
    verdict: Verdict
    behaviour: str = ""  # Equal for wrong answers without a name that give the same results.


@dataclass(frozen=True)
class Sheet:
    """The result for one notebook."""

    name: str
    marks: tuple[Mark, ...]
    answers: dict[str, str]  # by grade id: a digest of the work under that cell's mark or comment; "" if blank
    notes: tuple[str, ...]  # every repair, and every cell that was dropped


@dataclass(frozen=True)
class Basis:
    """Digests of everything that a result depends on."""

    work: str
    assignment: str
    engine: str


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    basis: Basis
    cause: str = ""
    sheets: tuple[Sheet, ...] = ()
    format: int = field(default=1, kw_only=True)
