"""Marks as they leave the course: as a table of their own, or filled into a platform's gradebook."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autograder.errors import Refusal
from autograder.notebooks.lesson import Assignment
from autograder.platforms.classlist import ClassList, heading, maxima_row
from autograder.platforms.formats import EXCUSED, MOODLE
from autograder.records import people
from autograder.records.register import Receipt
from autograder.records.standing import Standing

# Words that may stand beside the assignment's name in a column's title, as in "Homework 2: Backprop".
LABEL = r"(?:\d|set|assignment|homework|hw|lab|exercise|week|problem|ps)*"


def _rounded(value: float) -> float | int:
    return int(rounded) if (rounded := round(float(value), 2)).is_integer() else rounded


def own_table(assignment: Assignment, standings: Sequence[Standing]) -> Iterator[list[object]]:
    """A row for each student. Only a final mark is shown, so that no sum of the columns comes out too low."""
    cells = [(lesson.name, part.grade_id) for lesson in assignment.lessons for part in lesson.parts if part.points]
    fixed = ["student_id", "last_name", "first_name", "email", "status", "late", "penalty", "total", "maximum", "note"]
    counts = Counter([*fixed, *(cell for _, cell in cells)])
    yield [*fixed[:5], *(cell if counts[cell] == 1 else f"{book}/{cell}" for book, cell in cells), *fixed[5:]]
    for item in standings:
        who, scores = item.student, {(line.notebook, line.grade_id): line.grade.score for line in item.lines}
        values = [*(scores.get(cell) for cell in cells), item.penalty, item.total]
        *marks, penalty, total = (None if item.total is None else _rounded(value or 0) for value in values)
        changed = ", ".join(line.grade_id for line in item.to_review)
        note = item.cause or (changed and f"The answer has changed under your mark for {changed}.")
        names = [who.id, who.last_name, who.first_name, who.email]
        yield [
            *names,
            item.status,
            *marks,
            "yes" * bool(item.seconds_late),
            penalty,
            total,
            _rounded(item.maximum),
            note,
        ]


@dataclass(frozen=True)
class Column:
    place: int
    title: str
    maximum: str


def _choices(listed: ClassList) -> dict[str, Column]:
    """The columns that take marks, by their full heading."""
    platform, table = listed.platform, listed.table
    if platform is None:
        raise Refusal(f"{table.path} is not a Canvas or Blackboard gradebook, nor a Moodle grading worksheet.")
    if platform is MOODLE:
        maxima = {row[listed.columns.get("maximumgrade")] for row in listed.rows}
        if len(maxima) > 1:
            raise Refusal(
                f"{table.path} has more than one maximum grade: {' and '.join(map(repr, sorted(maxima)[:3]))}."
            )
        place = listed.columns["grade"]
        return {table.header[place]: Column(place, table.header[place], maxima.pop())}
    above = maxima_row(table, platform)
    return {
        text: Column(place, found["title"], above[place] if above else found.groupdict().get("maximum", ""))
        for place, text in enumerate(table.header)
        if (found := re.fullmatch(platform.item, text))
    }


def _column(listed: ClassList, name: str, asked: str | None) -> Column:
    choices, wanted = _choices(listed), heading(asked or name)
    found = (
        [column for text, column in choices.items() if heading(text) == wanted]
        or [column for column in choices.values() if heading(column.title) == wanted]
        or [column for text, column in choices.items() if asked and re.findall(r"\d+", text)[-1:] == [asked]]
        or [
            column
            for column in choices.values()
            if not asked and (listed.platform is MOODLE or re.fullmatch(LABEL + wanted, heading(column.title)))
        ]
    )
    if len(found) != 1:
        titles = "; ".join(choices) or "none, so make the assignment on the platform first"
        problem = f"has {len(found) or 'no'} column{'s' * bool(found)} for {asked or name!r}"
        raise Refusal(f"{listed.table.path} {problem}. Name one with --column. The choices: {titles}.")
    return found[0]


def _maximum(listed: ClassList, column: Column) -> float:
    text = re.sub(r"[\s'’]", "", column.maximum)
    where = f"{listed.table.path}: the maximum of {column.title}"
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise Refusal(f"{where}, {text}, can be read in two ways. Write it with two decimals.")
    found = re.fullmatch(r"(\d+|\d{1,3}(?:[.,]\d{3})+)(?:[.,](\d+))?", text)
    if not found or not (maximum := float(f"{re.sub('[.,]', '', found[1])}.{found[2] or 0}")):
        raise Refusal(
            f"{where} is {repr(text) if text else 'not given'}. Give it points on the platform, and download again."
        )
    return maximum


def _decimal_sign(listed: ClassList, column: Column) -> str:
    """As the file has it, or else as its delimiter suggests."""
    cells = (row[each.place] for each in _choices(listed).values() for row in listed.table.body)
    signs = (re.fullmatch(r"[\d.,]+([.,])\d\d?", text) for source in ([column.maximum], cells) for text in source)
    return next((found[1] for found in signs if found), "," if listed.table.delimiter == ";" else ".")


@dataclass
class Filled:
    title: str
    maximum: float
    content: bytes = b""
    marked: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)  # The file had another mark.
    by_name: list[str] = field(default_factory=list)  # No id or email bears the match out.
    capped: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # rows that match no student
    absent: list[str] = field(default_factory=list)  # students with a mark and no row


def fill(
    listed: ClassList, name: str, asked: str | None, standings: Sequence[Standing], receipts: Mapping[str, Receipt]
) -> Filled:
    """A row without a final mark keeps what it had."""
    column, by_id = _column(listed, name, asked), {item.student.id: item for item in standings}
    filled, sign = Filled(column.title, _maximum(listed, column)), _decimal_sign(listed, column)
    distinct = list(dict.fromkeys(listed.people))
    matches = people.identify(distinct, {key: item.student for key, item in by_id.items()}, receipts)
    owners = {distinct[place]: key for place, key in matches.items()}
    if not owners:
        raise Refusal(f"No student in {listed.table.path} is in this course. Is it another course's, or anonymous?")
    nameless = {key: replace(item.student, first_name=None, last_name=None) for key, item in by_id.items()}
    unsure = set(matches.values()) - set(people.identify(distinct, nameless, receipts).values())
    filled.by_name = [key for key in unsure if by_id[key].total is not None]
    values = {}
    for row, person in zip(listed.rows, listed.people, strict=True):
        item, before = by_id.get(owners.get(person, "")), row[column.place]
        if before.casefold() in EXCUSED:
            filled.excused.append(item.student.id if item else person.name or person.key)
        elif item is None:
            filled.strangers.append(person.name or person.key)
        elif item.total is not None:
            if not item.maximum:
                raise Refusal(f"{name} has no points, so its marks cannot be scaled.")
            mark = max(0.0, round(item.total * filled.maximum / item.maximum, 2))
            if listed.platform and listed.platform.capped and mark > filled.maximum:
                filled.capped += [item.student.id] if item.total > item.maximum else []
                mark = filled.maximum * 100 // 1 / 100
            filled.marked.append(item.student.id)
            was = float(before.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", before) else None
            if was != mark:
                values[row.line] = f"{mark:.2f}".replace(".", sign)
                filled.replaced += [f"{item.student.id} (was {before})"] if was is not None else []
    matched = set(owners.values())
    filled.absent = [key for key, item in by_id.items() if item.total is not None and key not in matched]
    filled.content = listed.table.filled(column.place, values)
    return filled
