"""Moodle, and its offline grading worksheet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.archives import Entry
from autograder.course.gradebook import Student
from autograder.course.identity import Person, words
from autograder.errors import Refusal
from autograder.lms.platform import ClassList, Column, Delivery, Platform, Reading
from autograder.lms.tables import Row, Table

PARTICIPANT = re.compile(r"\D+(\d+)")


class Moodle(Platform):
    name = "Moodle"
    pattern = re.compile(r"_(?P<key>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)")
    skips_marks_above_maximum = True

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        settled = {}
        for entry, (reading, *_) in readings.items():
            reply = reading.reply.replace("_assignsubmission_onlinetext", "_assignsubmission_file")
            settled[entry] = replace(reading, order=entry.changed, reply=reply)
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
        if len(held[place]) == 1 and re.fullmatch(r"\d[\d., ]*[.,]\d+", body[0][place]):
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
    return found


def _time_column(sheet: ClassList) -> int | None:
    if "lastmodifiedsubmission" in sheet.columns:
        return sheet.columns["lastmodifiedsubmission"]
    for place in range(len(sheet.table.header)):
        if any(re.search(r"\d{4}\b.*\d:\d\d", row[place]) for row in sheet.rows):
            return place
    return None


def add_worksheet(delivery: Delivery, sheet: ClassList) -> None:
    """The zip has only names and numbers. The worksheet adds who they are, and their times."""
    if delivery.platform != MOODLE.name or sheet.platform is not MOODLE:
        raise Refusal(
            "--worksheet is for Moodle's grading worksheet, with Moodle's zip; "
            f"this is {delivery.platform}."
        )
    rows = {person.key: (person, row) for person, row in zip(sheet.people, sheet.rows, strict=True)}
    column, matched = _time_column(sheet), 0
    for attempt in delivery.attempts:
        if attempt.receipt.key not in rows:
            continue
        person, row = rows[attempt.receipt.key]
        if set(words(person.name)) <= set(words(attempt.receipt.name)):
            attempt.person = person
            attempt.receipt = replace(attempt.receipt, clock=row[column].strip("-"))
            matched += 1
    if not matched:
        raise Refusal(
            f"{sheet.table.path} has none of the zip's participants. "
            "Is it another assignment's worksheet?"
        )
