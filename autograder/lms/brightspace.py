"""D2L Brightspace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from autograder.archives import Entry
from autograder.course.gradebook import Student
from autograder.course.names import Person
from autograder.lms.platform import Column, Platform, Reading
from autograder.lms.tables import Row, Table

ITEM = re.compile(r"(?P<title>.+) Points Grade(?: *<(?P<details>.*)>)?")
STUDENT_NUMBER = re.compile(r"(?:^|[ -]+)#?([A-Za-z]{0,3}\d{4,})(?:$|[ -]+)")


def _clock(written: str) -> str:
    """Its time has no colon, as in Sep 24, 2024 926 PM. One that cannot be read stays as it is."""
    text = re.sub(r"(\d\d?)(\d\d) ?([AP]M)$", r"\1:\2 \3", written.replace("Sept ", "Sep "))
    for form in ("%b %d, %Y %I:%M %p", "%B %d, %Y %I:%M %p", "%d %B, %Y %I:%M %p"):
        try:
            return f"{datetime.strptime(text, form):%Y-%m-%d %H:%M}"
        except ValueError:
            continue
    return written


class Brightspace(Platform):
    name = "Brightspace"
    pattern = re.compile(
        r"^(?P<key>\d+)-\d+ - (?P<name>[^/]*?) - (?P<clock>[^/-]{3,14} \d{4} \d{3,4}(?: ?[AP]M)?)"
        r"(?: - |/)(?P<file>.+)"
    )
    own_files = ("index.html",)
    adds_files_to_attempts = True

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        settled = {}
        for entry, (reading, *_) in readings.items():
            clock = _clock(reading.clock)
            settled[entry] = replace(reading, clock=clock, order=clock)
        return settled

    def person(self, reading: Reading) -> Person:
        numbers = tuple(STUDENT_NUMBER.findall(reading.name))
        person = super().person(replace(reading, name=STUDENT_NUMBER.sub("", reading.name)))
        return replace(person, ids=numbers, lms_id=reading.key)

    def is_gradebook(self, table: Table, columns: Mapping[str, int]) -> bool:
        has_ids = bool({"orgdefinedid", "username"} & columns.keys())
        return has_ids and "endoflineindicator" in columns

    def listed_person(self, person: Person, row: Row, columns: Mapping[str, int]) -> Person:
        if not row[columns["endoflineindicator"]]:
            return person
        # Its downloads have another number, with which this must not be confused.
        return replace(person, key=person.best_id and f"#{person.best_id}")

    def mark_columns(
        self, table: Table, columns: Mapping[str, int], rows: Sequence[Row]
    ) -> dict[str, Column]:
        found = {}
        for place, text in enumerate(table.header):
            if item := ITEM.fullmatch(text):
                maximum = re.search(r"MaxPoints: ?([\d.,]+)", item["details"] or "")
                found[text] = Column(place, item["title"], maximum[1] if maximum else "")
        return found


BRIGHTSPACE = Brightspace()
