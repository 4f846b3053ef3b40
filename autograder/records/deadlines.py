"""When work was handed in, how late that is, and what it costs."""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from autograder.course import CONFIG, Course
from autograder.errors import Refusal
from autograder.records import moments, register
from autograder.records.gradebook import EPOCH, Entry, Gradebook, stored_time

DAY = 86400
POLICY = {"percent": 100, "percent_per_day": 100, "grace_minutes": 1e6}  # the settings, and the most for each
COSTS = {"percent": "", "percent_per_day": " for each day begun"}


def course_zone(course: Course, otherwise: str = "") -> ZoneInfo | None:
    name = course.setting("Deadlines", "timezone", "") or otherwise or course.setting("Exchange", "timezone", "")
    try:
        return moments.zone_named(str(name)) if name else None
    except ValueError as error:
        raise Refusal(f"{CONFIG}: {error}") from None


def handed_in(course: Course, student: str, name: str) -> datetime | None:
    """The time in a submission's timestamp.txt, in UTC. Raises ValueError, naming the cause, if it is unclear."""
    path = course.submitted(student, name) / "timestamp.txt"
    if not path.is_file() or path.is_symlink():
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(200).strip()
    return moments.read(text, course_zone(course), bare=UTC) if text else None


@dataclass(frozen=True)
class Lateness:
    """The least and the most seconds by which work can be late. They differ when its time is not known."""

    least: float = 0.0
    most: float = 0.0
    doubt: str = ""


class Deadlines:
    """One assignment's due date, extensions and late policy."""

    def __init__(self, course: Course, book: Gradebook, name: str) -> None:
        self.course, self.book, self.name = course, book, name
        self.due = book.due(name)
        self.register = register.load(course, name)
        self.zone = course_zone(course, self.register.zone)
        self.policy = dict.fromkeys(POLICY, 0.0)
        for key, value in course.config.Deadlines.items():
            if key == "timezone":
                continue
            if key not in POLICY:
                raise Refusal(f"{CONFIG}: Deadlines has no setting {key}. It has timezone, {', '.join(POLICY)}.")
            if not isinstance(value, int | float) or not 0 <= value <= POLICY[key]:
                raise Refusal(f"{CONFIG}: Deadlines.{key} must be a number from 0 to {POLICY[key]:.0f}, not {value!r}.")
            self.policy[key] = value
        self.method = course.setting("LateSubmissionPlugin", "penalty_method", "none")
        if self.method not in ("none", "zero"):
            raise Refusal(f"{CONFIG}: LateSubmissionPlugin.penalty_method is 'none' or 'zero', not {self.method!r}.")
        self.custom = "plugin_class" in course.config.AssignLatePenalties
        if (self.custom or self.method == "zero") and any(self.policy[key] for key in COSTS):
            raise Refusal(f"{CONFIG} sets two late policies, one in Deadlines and one of nbgrader's. Keep one.")

    def due_for(self, student: str, extension: timedelta | None = None) -> datetime | None:
        """`extension` is one that was given through nbgrader. Nobody's deadline is before the class's."""
        if self.due is None:
            return None
        return max(self.due, self.register.extensions.get(student, self.due + (extension or timedelta())))

    def time_of(self, student: str) -> datetime | None:
        """When the work came in. It is read afresh, so a corrected time needs no new run. Raises ValueError."""
        moment, receipt = handed_in(self.course, student, self.name), self.register.receipts.get(student)
        if moment or not (receipt and receipt.clock):
            return moment
        if self.zone is None:
            raise ValueError(f"{receipt.platform}'s times have no zone: set c.Deadlines.timezone in {CONFIG}.")
        return moments.read(receipt.clock, self.zone)

    def lateness(self, student: str, entry: Entry) -> tuple[datetime | None, Lateness]:
        due, receipt = self.due_for(student, entry.extension), self.register.receipts.get(student)
        try:
            moment = self.time_of(student) or entry.timestamp
        except ValueError as error:
            return None, Lateness(0, 365 * DAY, str(error)) if due else Lateness()
        if moment and due:
            seconds = (moment - due).total_seconds()
            return moment, Lateness(seconds, seconds) if seconds > 60 * self.policy["grace_minutes"] else Lateness()
        if receipt and receipt.late and student not in self.register.extensions and not entry.extension:
            fix = "Set the due date, and put the time in the submission's timestamp.txt."
            least = 0 if self.policy["grace_minutes"] else 1
            return moment, Lateness(least, 365 * DAY, f"{receipt.platform} says late, but not by how much. {fix}")
        return moment, Lateness()

    def penalty(self, student: str, score: float, maximum: float, seconds_late: float) -> float:
        if not seconds_late:
            return 0.0
        if self.custom:
            try:
                points = float(self._plugin(student, score, seconds_late) or 0)
            except Exception as error:
                raise Refusal(f"{CONFIG}: the late plug-in fails: {type(error).__name__}: {error}") from None
        elif self.method == "zero":
            points = score
        else:
            days = math.ceil(seconds_late / DAY)
            points = maximum * (self.policy["percent"] + days * self.policy["percent_per_day"]) / 100
        return max(0.0, min(points, score))

    def describe_policy(self) -> str:
        if self.custom or self.method == "zero":
            return "Late work goes to your plug-in." if self.custom else "Late work gets zero."
        costs = [f"{self.policy[key]:g}%{unit}" for key, unit in COSTS.items() if self.policy[key]]
        return f"Late work loses, of the maximum, {' and '.join(costs)}." if costs else "There is no late penalty."

    @functools.cached_property
    def _plugin(self) -> Callable[[str, float, float], Any]:
        from nbgrader.preprocessors import AssignLatePenalties

        sys.path.insert(0, str(self.course.root))  # as nbgrader does, for a plug-in beside the config
        try:
            owner = AssignLatePenalties(config=self.course.config)
            owner.init_plugin()
        finally:
            sys.path.remove(str(self.course.root))
        return owner.plugin_inst.late_submission_penalty

    def move(self, due: datetime | None, zone: str) -> None:
        """Sets the class's due date."""
        self.due, self.register.zone = due, zone or self.register.zone
        self.zone = course_zone(self.course, self.register.zone)
        self.book.put("assignment", {"name": self.name}, duedate=stored_time(due))
        register.save(self.course, self.name, self.register)

    def extend(self, student: str, due: datetime | None) -> None:
        """Gives a student a deadline of their own, or takes it back."""
        self.register.extensions.pop(student, None)
        self.register.extensions |= {student: due} if due else {}
        self._show_nbgrader(student, None)
        register.save(self.course, self.name, self.register)

    def copy_extensions(self) -> None:
        """Puts the extensions where nbgrader keeps them, which is on submissions that it has seen."""
        for student, due in self.register.extensions.items():
            self._show_nbgrader(student, due - self.due if self.due and due > self.due else None)

    def _show_nbgrader(self, student: str, extension: timedelta | None) -> None:
        self.book.db.execute(
            """UPDATE submitted_assignment SET extension = ?1 WHERE student_id = ?2 AND extension IS NOT ?1
               AND assignment_id = (SELECT id FROM assignment WHERE name = ?3)""",
            [stored_time(EPOCH + extension if extension else None), student, self.name],
        )
