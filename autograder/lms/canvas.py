"""Canvas."""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.archives import Entry
from autograder.course.gradebook import Student
from autograder.course.names import Person
from autograder.lms.platform import Column, Platform, Reading, heading
from autograder.lms.tables import Row, Table

# An attachment's id and name, or a text entry, which has no id.
FILE = r"(?:(?P<order>[1-9]\d{0,19})_|(?=(?:text|link)\.html$))(?P<file>[^/]+)"
SMALL_ID = 100  # A smaller number is more likely to be part of a name.
SPREAD = 4  # the factor within which the attachment ids of one download lie
ITEM = re.compile(r"(?P<title>.+) \(\d+\)")


def _points_possible(table: Table) -> Row | None:
    for row in table.body:
        if "pointspossible" in map(heading, row.cells[:8]):
            return row
    return None


class AnonymousCanvas(Platform):
    name = "Canvas (anonymous)"
    pattern = re.compile(
        r"^(?P<late>LATE_(?=anon)|(?=anon_\w{5}_LATE_))?(?P<key>anon_[^\W_]{5})(?:_LATE)?_" + FILE
    )

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        return {entry: _padded(found[0]) for entry, found in readings.items()}


def _padded(reading: Reading) -> Reading:
    return replace(reading, order=reading.order.zfill(20))


def _candidates(readings: list[Reading]) -> list[Reading]:
    """Canvas takes the first two numbers for its ids. But a name may end in one, as group_1 does.

    Any later reading would lie in the part that the student chose.
    """
    first, *later = readings
    shifted = f"{first.name}_{first.key}"
    return [first, *(item for item in later if item.name == shifted and not first.late)]


def _distance(first: float, second: float) -> float:
    return max(first / second, second / first)


class _Evidence:
    """What the roster and the clear names say. One assignment's attachment ids lie close."""

    def __init__(self, clear: list[Reading], students: Mapping[str, Student]) -> None:
        self.known = {student.lms_user_id or student.id for student in students.values()}
        self.known.update(reading.key for reading in clear if int(reading.key) >= SMALL_ID)
        self.attachments = [int(reading.order) for reading in clear if reading.order]
        self.users = [int(reading.key) for reading in clear]
        self.usual = statistics.median(self.attachments or [0])

    def _has_likely_attachment(self, reading: Reading) -> bool:
        if not reading.order:
            return True
        if self.usual:
            return _distance(int(reading.order), self.usual) <= SPREAD
        return min(int(reading.order), int(reading.key)) >= SMALL_ID

    def narrow(self, found: list[Reading]) -> list[Reading]:
        known = [reading for reading in found if reading.key in self.known]
        if len(known) == 1:
            return known
        likely = list(filter(self._has_likely_attachment, found))
        if len(likely) < 2:
            return likely
        # The second number is an attachment's in the first reading, and a user's in the other.
        first, second = likely
        if not second.order:
            return [first]
        if self.usual:
            number = int(first.order)
            to_users = min(_distance(number, user) for user in self.users)
            if to_users > SPREAD:
                return [first]
        return likely


class Canvas(Platform):
    name = "Canvas"
    pattern = re.compile(r"(?<!_LATE)(?P<late>_LATE)?_(?P<key>[1-9]\d{0,19})_" + FILE)

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        candidates = {entry: _candidates(found) for entry, found in readings.items()}
        clear = [found[0] for found in candidates.values() if len(found) == 1]
        evidence = _Evidence(clear, students)
        settled = {}
        for entry, found in candidates.items():
            if len(readings[entry]) > 1:
                found = evidence.narrow(found)
            if len(found) == 1:
                settled[entry] = _padded(found[0])
        return settled

    def is_typical(self, reading: Reading) -> bool:
        return reading.name == reading.name.lower() and int(reading.order or SMALL_ID) >= SMALL_ID

    def person(self, reading: Reading) -> Person:
        return replace(super().person(reading), lms_id=reading.key, is_run_together=True)

    def is_gradebook(self, table: Table, columns: Mapping[str, int]) -> bool:
        if "id" not in columns or not {"student", "lastname"} & columns.keys():
            return False
        return any(map(ITEM.fullmatch, table.header)) or _points_possible(table) is not None

    def listed_person(self, person: Person, row: Row, columns: Mapping[str, int]) -> Person:
        if not row[columns["id"]]:
            return person
        return replace(person, ids=person.ids[1:], lms_id=person.ids[0], key=person.ids[0])

    def mark_columns(
        self, table: Table, columns: Mapping[str, int], rows: Sequence[Row]
    ) -> dict[str, Column]:
        maxima, found = _points_possible(table), {}
        for place, text in enumerate(table.header):
            if item := ITEM.fullmatch(text):
                found[text] = Column(place, item["title"], maxima[place] if maxima else "")
        return found


CANVAS, ANONYMOUS_CANVAS = Canvas(), AnonymousCanvas()
