"""Canvas."""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.archives import Entry
from autograder.course.gradebook import Student
from autograder.course.identity import Person
from autograder.lms.platform import Column, Platform, Reading, heading
from autograder.lms.tables import Row, Table

# An attachment's id and name, or a text entry, which has no id.
FILE = r"(?:(?P<order>[1-9]\d*)_|(?=(?:text|link)\.html$))(?P<file>[^/]+)"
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


class Canvas(Platform):
    name = "Canvas"
    pattern = re.compile(r"(?<!_LATE)(?P<late>_LATE)?_(?P<key>[1-9]\d*)_" + FILE)

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        """Names and file names may hold numbers. One assignment's attachment ids lie close."""
        known = {student.lms_user_id for student in students.values()}
        clear = [found[0] for found in readings.values() if len(found) == 1]
        ids = [int(reading.order) for reading in clear if reading.order]
        usual = statistics.median(ids) if ids else 0

        def doubt(reading: Reading) -> tuple[bool, bool, float]:
            order = int(reading.order or 1)
            distance = float(len(reading.key) < 3 or order < 100)
            if usual:
                distance = max(order / usual, usual / order)
            return not reading.late, reading.key not in known, distance

        return {entry: _padded(min(found, key=doubt)) for entry, found in readings.items()}

    def person(self, reading: Reading) -> Person:
        return replace(super().person(reading), lms_id=reading.key)

    def is_gradebook(self, table: Table, columns: Mapping[str, int]) -> bool:
        if not {"student", "id"} <= columns.keys():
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
