"""Fills one column of a platform's own gradebook with final marks."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.course.grades import Grade
from autograder.course.identity import identify
from autograder.course.register import Receipt
from autograder.errors import Refusal
from autograder.lms.moodle import MOODLE
from autograder.lms.platform import ClassList, Column, heading

EXCUSED = ("ex", "excused", "exempt", "exempted")
# Words that may stand before the assignment's name in a title, as in "Homework 2: Backprop".
LABEL = r"(?:\d|set|assignment|homework|hw|lab|exercise|week|problem|ps)*"


@dataclass
class Upload:
    title: str
    maximum: float
    content: bytes = b""
    marked: list[str] = field(default_factory=list)
    replaced: dict[str, str] = field(default_factory=dict)  # with the mark that the file had
    by_name: list[str] = field(default_factory=list)  # No id or email bears the match out.
    capped: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # rows that match no student
    absent: list[str] = field(default_factory=list)  # students with a mark and no row


def _candidates(choices: dict[str, Column], name: str, asked: str | None) -> list[Column]:
    wanted = heading(asked or name)
    if found := [column for text, column in choices.items() if heading(text) == wanted]:
        return found
    if found := [column for column in choices.values() if heading(column.title) == wanted]:
        return found
    if asked:
        return [item for text, item in choices.items() if re.findall(r"\d+", text)[-1:] == [asked]]
    return [item for item in choices.values() if re.fullmatch(LABEL + wanted, heading(item.title))]


def _column(listed: ClassList, choices: dict[str, Column], name: str, asked: str | None) -> Column:
    found = _candidates(choices, name, asked)
    if listed.platform is MOODLE and not asked:  # A worksheet is for one assignment.
        found = list(choices.values())
    if len(found) == 1:
        return found[0]
    has = f"{len(found)} columns" if found else "no column"
    titles = "; ".join(choices) or "none, so make the assignment on the platform first"
    raise Refusal(
        f"{listed.table.path} has {has} for {asked or name!r}. Name one with --column. "
        f"The choices: {titles}."
    )


def _maximum(listed: ClassList, column: Column) -> float:
    text = re.sub(r"[\s'’]", "", column.maximum)
    where = f"{listed.table.path}: the maximum of {column.title}"
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise Refusal(f"{where}, {text}, can be read in two ways. Write it with two decimals.")
    if found := re.fullmatch(r"(\d+|\d{1,3}(?:[.,]\d{3})+)(?:[.,](\d+))?", text):
        whole, decimals = re.sub("[.,]", "", found[1]), found[2] or "0"
        if maximum := float(f"{whole}.{decimals}"):
            return maximum
    given = repr(text) if text else "not given"
    raise Refusal(f"{where} is {given}. Give it points on the platform, and download again.")


def _decimal_sign(listed: ClassList, column: Column, choices: Collection[Column]) -> str:
    """As the file has it, or else as its delimiter suggests."""
    numbers = [column.maximum]
    for choice in choices:
        numbers += [row[choice.place] for row in listed.table.body]
    for text in numbers:
        if found := re.fullmatch(r"[\d.,]+([.,])\d\d?", text):
            return found[1]
    return "," if listed.table.delimiter == ";" else "."


def fill(
    listed: ClassList,
    name: str,
    asked: str | None,
    grades: Sequence[Grade],
    receipts: Mapping[str, Receipt],
) -> Upload:
    """A row without a final mark keeps what it had."""
    platform, path = listed.platform, listed.table.path
    if platform is None:
        raise Refusal(
            f"{path} is not a Canvas, Blackboard or Brightspace gradebook, "
            "nor a Moodle grading worksheet."
        )
    choices = platform.mark_columns(listed.table, listed.columns, listed.rows)
    column = _column(listed, choices, name, asked)
    upload = Upload(column.title, _maximum(listed, column))
    decimal_sign = _decimal_sign(listed, column, choices.values())

    by_id = {grade.student.id: grade for grade in grades}
    students = {key: grade.student for key, grade in by_id.items()}
    people = list(dict.fromkeys(listed.people))
    owners = {people[place]: key for place, key in identify(people, students, receipts).items()}
    if not owners:
        raise Refusal(
            f"No student in {path} is in this course. Is it another course's, or anonymous?"
        )
    with_marks = {key for key, grade in by_id.items() if grade.total is not None}
    sure = identify(people, students, receipts, by_name=False).values()
    upload.by_name = sorted(with_marks.intersection(owners.values()).difference(sure))
    upload.absent = sorted(with_marks.difference(owners.values()))

    values = {}
    for row, person in zip(listed.rows, listed.people, strict=True):
        key, before = owners.get(person), row[column.place]
        if before.casefold() in EXCUSED:
            upload.excused.append(key or person.name or person.key)
        elif key is None:
            upload.strangers.append(person.name or person.key)
        elif key in with_marks:
            mark = _scaled(by_id[key], name, upload, platform.skips_marks_above_maximum)
            upload.marked.append(key)
            if re.fullmatch(r"\d+([.,]\d+)?", before):
                if float(before.replace(",", ".")) == mark:
                    continue
                upload.replaced[key] = before
            values[row.line] = f"{mark:.2f}".replace(".", decimal_sign)
    upload.content = listed.table.filled(column.place, values)
    return upload


def _scaled(grade: Grade, name: str, upload: Upload, is_capped: bool) -> float:
    if not grade.maximum:
        raise Refusal(f"{name} has no points, so its marks cannot be scaled.")
    mark = max(0.0, round(grade.so_far * upload.maximum / grade.maximum, 2))
    if not is_capped or mark <= upload.maximum:
        return mark
    if grade.so_far > grade.maximum:
        upload.capped.append(grade.student.id)
    return math.floor(upload.maximum * 100) / 100
