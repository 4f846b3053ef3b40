"""The one set of statuses."""

import enum


class Status(str, enum.Enum):  # noqa: UP042 - A student's Python may be too old for StrEnum.
    # Of an answer.
    PASSED = "passed"
    PARTLY_RIGHT = "partly right"
    FAILED = "failed"
    NOT_ATTEMPTED = "not attempted"
    # Of an answer, and of a submission that holds such an answer.
    AWAITING = "awaiting a mark"
    # Of a submission.
    GRADED = "graded"
    NOT_GRADED = "not graded yet"
    UNGRADABLE = "could not grade"
    GRADER_FAULT = "grader fault"
    MISSING = "missing"

    def __str__(self) -> str:
        return self.value
