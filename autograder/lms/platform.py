"""What a learning platform's file has to say: how it names work, and how it lays out marks."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from autograder.archives import Entry
from autograder.course.attempts import Attempt
from autograder.course.gradebook import Student
from autograder.course.names import Person, run_together
from autograder.lms.tables import Row, Table

DEEPEST_DOWNLOAD = 3  # folders of the instructor's own that it may lie in


@dataclass
class Delivery:
    """All the work that one download, or the exchange, holds."""

    platform: str
    attempts: list[Attempt] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)  # files, each with its cause


@dataclass(frozen=True)
class Reading:
    """One way to read the name of a downloaded file."""

    name: str  # what stands before the platform's pattern
    file: str  # the student's own name for it
    reply: str  # how the name of a feedback file must begin
    key: str = ""  # the platform's word for the student
    order: str = ""  # greater for a later attempt
    clock: str = ""
    late: bool = False
    start: int = 0  # of the pattern in the path


@dataclass(frozen=True)
class Column:
    """A column of a platform's gradebook that takes marks."""

    place: int
    title: str
    maximum: str


def heading(text: str) -> str:
    return run_together(text)


class Platform:
    name = ""
    # The end of a path in the download, with groups named after the fields of a Reading.
    pattern = re.compile("")
    own_files: tuple[str, ...] = ()  # that it puts into a download beside the work
    adds_files_to_attempts = False  # A file that is handed in alone goes with those before it.
    skips_marks_above_maximum = False

    def readings(self, path: str) -> list[Reading]:
        tops = [0, *(slash.end() for slash in re.finditer("/", path))]
        for top in tops[: DEEPEST_DOWNLOAD + 1]:
            if found := self._readings_of_name(path[top:], top):
                return found
        return []

    def _readings_of_name(self, name: str, top: int) -> list[Reading]:
        first_part = name.partition("/")[0]
        found = []
        for start in [0, *(mark.start() for mark in re.finditer("_", first_part))]:
            if match := self.pattern.fullmatch(name, start):
                groups = match.groupdict()
                reading = Reading(
                    name=unicodedata.normalize("NFC", groups.get("name") or name[:start]),
                    start=top + start,
                    file=match["file"],
                    reply=name[: match.start("file")],
                    key=groups.get("key") or "",
                    order=groups.get("order") or "",
                    clock=groups.get("clock") or "",
                    late=groups.get("late") is not None,
                )
                found.append(reading)
        return found

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        """The one reading of each file of the download for `name`. One with two is left out."""
        return {entry: found[0] for entry, found in readings.items()}

    def is_typical(self, reading: Reading) -> bool:
        return True

    def person(self, reading: Reading) -> Person:
        first, _, last = reading.name.rpartition(" ")
        if not first:
            first, last = last, ""
        return Person(first_name=first, last_name=last, platform=self.name, key=reading.key)

    def is_gradebook(self, table: Table, columns: Mapping[str, int]) -> bool:
        return False

    def listed_person(self, person: Person, row: Row, columns: Mapping[str, int]) -> Person:
        """A row's person with the platform's key, which is empty if the row is no student's."""
        raise NotImplementedError

    def mark_columns(
        self, table: Table, columns: Mapping[str, int], rows: Sequence[Row]
    ) -> dict[str, Column]:
        """The columns that take marks, by their full heading."""
        raise NotImplementedError


@dataclass(frozen=True)
class ClassList:
    """A roster, or a platform's gradebook."""

    table: Table
    platform: Platform | None
    columns: dict[str, int]  # by `heading`
    rows: list[Row]
    people: list[Person]  # one for each of the rows
