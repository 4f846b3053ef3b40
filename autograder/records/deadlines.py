"""When work was handed in, how late that is, and what it costs."""

from datetime import UTC, datetime, timedelta

from dateutil import parser

from autograder.course import Course
from autograder.records.gradebook import Entry, Gradebook


def handed_in(course: Course, student: str, name: str) -> datetime | None:
    """The time in a submission's timestamp.txt, in UTC. Raises ValueError, naming the cause, if it is unclear."""
    path = course.submitted(student, name) / "timestamp.txt"
    text = path.read_text(encoding="utf-8-sig").strip() if path.is_file() and not path.is_symlink() else ""
    if not text:
        return None
    moment = parser.parse(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


class Deadlines:
    """One assignment's due date, extensions and late policy."""

    def __init__(self, course: Course, book: Gradebook, name: str) -> None:
        self.due = book.due(name)

    def seconds_late(self, student: str, entry: Entry) -> float:
        if self.due is None or entry.timestamp is None:
            return 0.0
        return max(0.0, (entry.timestamp - self.due - (entry.extension or timedelta())).total_seconds())

    def penalty(self, student: str, score: float, maximum: float, seconds_late: float) -> float:
        return 0.0
