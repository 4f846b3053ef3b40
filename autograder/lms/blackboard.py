"""Blackboard Original."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.archives import READ_ERRORS, Entry
from autograder.course.gradebook import Student
from autograder.course.names import Person, words
from autograder.limits import MB
from autograder.lms.platform import Column, Platform, Reading
from autograder.lms.tables import Row, Table

ITEM = re.compile(
    r"(?P<title>.+) \[[^\]:]+: ?(?P<maximum>[\d.,]+) "
    r"(?!Percent|Letter|Text|Complete)[^\]]*\] ?\|\d+"
)
NAME_LINE = re.compile(r"[^:\n]+: *(?P<name>[^\n]{0,200}) \((?P<username>[^()\s]+)\)")


def _is_side_file(reading: Reading) -> bool:
    """A student's own file of that name would have a _ before it."""
    return reading.file == ".txt" and not reading.reply.endswith("_")


def _name_line(side_file: Entry) -> re.Match[str] | None:
    if side_file.size > MB:
        return None
    try:
        return NAME_LINE.match(side_file.read().decode("utf-8-sig", "replace"))
    except READ_ERRORS:
        return None


def _titles(heads: set[str], name: str, students: Mapping[str, Student]) -> set[str]:
    """Each head is the title and a user name joined by _, and both may hold one too."""
    common = os.path.commonprefix(list(heads))
    titles = [common[: mark.end()] for mark in re.finditer("_", common)]
    if named := [title for title in titles if words(title) == words(name)]:
        return {named[0]}
    known = {title: sum(head[len(title) :] in students for head in heads) for title in titles}
    most = max(known.values(), default=0)
    return {title for title in titles if known[title] == most} if most else set(titles[:1])


class Blackboard(Platform):
    name = "Blackboard"
    pattern = re.compile(r"_attempt_(?P<clock>\d{4}(?:-\d\d){5})(?:_|(?=\.txt$))(?P<file>.+)")

    def settle(
        self, readings: Mapping[Entry, list[Reading]], name: str, students: Mapping[str, Student]
    ) -> dict[Entry, Reading]:
        """The side file of each attempt tells the title from the user name."""
        titles, full_names = set(), {}
        for entry, (reading, *_) in readings.items():
            line = _name_line(entry) if _is_side_file(reading) else None
            if line and reading.name.endswith(f"_{line['username']}"):
                titles.add(reading.name.removesuffix(line["username"]))
                full_names[line["username"]] = line["name"]
        heads = {reading.name for reading, *_ in readings.values()}
        titles = titles or _titles(heads, name, students)

        settled = {}
        for entry, (reading, *_) in readings.items():
            fitting = [title for title in titles if reading.name.startswith(title)]
            if len(fitting) > 1:
                continue
            username = reading.name.removeprefix(fitting[0]) if fitting else reading.name
            settled[entry] = replace(
                reading,
                key=username,
                name=full_names.get(username, ""),
                file="blackboard.txt" if _is_side_file(reading) else reading.file,
                order=reading.clock,
                clock=re.sub(r"-(\d\d)-(\d\d)-(\d\d)$", r" \1:\2:\3", reading.clock),
            )
        return settled

    def person(self, reading: Reading) -> Person:
        return replace(super().person(reading), ids=(reading.key,))

    def is_gradebook(self, table: Table, columns: Mapping[str, int]) -> bool:
        return {"username", "lastname"} <= columns.keys() and any(map(ITEM.fullmatch, table.header))

    def listed_person(self, person: Person, row: Row, columns: Mapping[str, int]) -> Person:
        return replace(person, key=row[columns["username"]])

    def mark_columns(
        self, table: Table, columns: Mapping[str, int], rows: Sequence[Row]
    ) -> dict[str, Column]:
        found = {}
        for place, text in enumerate(table.header):
            if item := ITEM.fullmatch(text):
                found[text] = Column(place, item["title"], item["maximum"])
        return found


BLACKBOARD = Blackboard()
