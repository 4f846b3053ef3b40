"""Moodle, and its offline grading worksheet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.archives import Entry
from autograder.course.deadlines import TIMED_APART
from autograder.course.gradebook import Student
from autograder.course.names import Person
from autograder.errors import Refusal
from autograder.lms.platform import Column, Platform, Reading
from autograder.lms.tables import Row, Table

PARTICIPANT = re.compile(r"\D+(\d+)")
TIME = re.compile(r"\d{4}\D[^:]*\d:\d\d")


class Moodle(Platform):
    name = TIMED_APART
    pattern = re.compile(
        r"(?:_(?P<key>\d+))?_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)"
    )
    skips_marks_above_maximum = True

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        settled = {}
        for entry, (reading, *_) in readings.items():
            reply = reading.reply.replace("_assignsubmission_onlinetext", "_assignsubmission_file")
            key = reading.key or reading.name  # The default group has no number.
            settled[entry] = replace(reading, key=key, order=entry.changed, reply=reply)
        return settled

    def is_gradebook(self, table: Table, columns: Mapping[str, int]) -> bool:
        return {"identifier", "grade"} <= columns.keys()

    def listed_person(self, person: Person, row: Row, columns: Mapping[str, int]) -> Person:
        found = PARTICIPANT.fullmatch(row[columns["identifier"]])
        return replace(person, key=found[1] if found else "")

    def mark_columns(
        self, table: Table, columns: Mapping[str, int], rows: Sequence[Row]
    ) -> dict[str, Column]:
        maxima = sorted({row[columns.get("maximumgrade")] for row in rows})
        if len(maxima) > 1:
            listed = " and ".join(map(repr, maxima[:3]))
            raise Refusal(f"{table.path} has more than one maximum grade: {listed}.")
        title = table.header[columns["grade"]]
        return {title: Column(columns["grade"], title, maxima[0])}


MOODLE = Moodle()


def worksheet_columns(rows: Sequence[Row]) -> dict[str, int]:
    """Moodle's headings are in the user's language, so columns are also known by what they hold."""
    header, body = rows[0], [row for row in rows[1:20] if any(row.cells)]
    if not body or PARTICIPANT.fullmatch(header[0]):
        return {}
    if not all(PARTICIPANT.fullmatch(row[0]) for row in body):
        return {}
    held = [{row[place] for row in body} for place in range(len(header.cells))]
    maximum = 0
    for place in range(3, len(held)):
        if len(held[place]) == 1 and re.fullmatch(r"\d[\d., ]*", body[0][place]):
            maximum = place
    # The times of the last changes come after the maximum, with "-" for none.
    later_cells = set().union(*held[maximum + 1 :])
    if not maximum or not any(re.search(r"^-$|\d:\d\d", cell) for cell in later_cells):
        return {}

    found = {"identifier": 0, "grade": maximum - 1, "maximumgrade": maximum}
    if maximum > 3:  # Anonymous marking leaves the name out.
        found["fullname"] = 1
    for place in range(2, maximum):
        if all("@" in cell for cell in held[place]):
            found.setdefault("email", place)
    for place in range(maximum + 1, len(held)):
        if all(cell == "-" or TIME.search(cell) for cell in held[place]):
            found.setdefault("lastmodifiedsubmission", place)
    return found | _before_the_grade(held[: maximum - 1], found.get("email", 1))


def _before_the_grade(held: list[set[str]], last_known: int) -> dict[str, int]:
    """The status; with overrides, the dates of opening, of being due and of closing; any group."""

    def has_only_dates(place: int) -> bool:
        is_date = re.compile(rf"-?|[^:]*{TIME.pattern}.*").fullmatch
        return place < len(held) and all(map(is_date, held[place]))

    for place in range(last_known + 1, len(held)):
        if all(map(has_only_dates, range(place + 1, place + 4))):
            return {"status": place, "duedate": place + 2}
    rest = [place for place in range(last_known + 1, len(held)) if " " in "".join(held[place])]
    return {"status": rest[0]} if rest else {}
