"""Reads who is in a roster or in a platform's gradebook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Refusal
from autograder.platforms import tables
from autograder.platforms.formats import BLACKBOARD, CANVAS, HEADINGS, MOODLE, Platform
from autograder.platforms.tables import Row, Table
from autograder.records.people import Person, words

PARTICIPANT = re.compile(r"\D+(\d+)")


@dataclass(frozen=True)
class ClassList:
    table: Table
    platform: Platform | None
    columns: dict[str, int]  # by `heading`
    rows: list[Row]
    people: list[Person]  # one for each of the rows


def heading(text: str) -> str:
    return "".join(words(text))


def _worksheet_columns(rows: Sequence[Row]) -> dict[str, int]:
    """Moodle's headings are in the user's language, so its columns are also known by what they hold."""
    body = [row for row in rows[1:20] if any(row.cells)]
    if not body or PARTICIPANT.fullmatch(rows[0][0]) or not all(PARTICIPANT.fullmatch(row[0]) for row in body):
        return {}
    places = range(1, len(rows[0].cells))
    held = {place: {row[place] for row in body} for place in places}
    maxima = [at for at in places[2:] if len(held[at]) == 1 and re.fullmatch(r"\d[\d., ]*[.,]\d+", body[0][at])]
    # The times of the last changes come after the maximum, with "-" for none.
    if not maxima or not any(re.search(r"^-$|\d:\d\d", cell) for at in places[maxima[-1] :] for cell in held[at]):
        return {}
    found = {"identifier": 0, "grade": maxima[-1] - 1, "maximumgrade": maxima[-1]}
    found |= {"fullname": 1} if maxima[-1] > 3 else {}  # Anonymous marking leaves it out.
    emails = [at for at in range(2, maxima[-1]) if all("@" in cell for cell in held[at])]
    return found | ({"email": emails[0]} if emails else {})


def _columns(rows: Sequence[Row]) -> dict[str, int]:
    named = {heading(cell): place for place, cell in reversed(list(enumerate(rows[0].cells)))}
    if "identifier" in named or not (worksheet := _worksheet_columns(rows)):
        return named
    return {name: place for name, place in named.items() if place} | worksheet


def _fit(rows: Sequence[Row]) -> int:
    columns = _columns(rows).keys()
    keys = {*HEADINGS["ids"], *HEADINGS["lms_id"], *HEADINGS["email"], "identifier"}
    known = sum(len(columns & set(names)) for names in HEADINGS.values()) + ("identifier" in columns)
    return known if columns & keys else 0


def maxima_row(table: Table, platform: Platform) -> Row | None:
    labelled = (row for row in table.body if platform.maximum_row in map(heading, row.cells[:8]))
    return next(labelled, None) if platform.maximum_row else None


def _platform(table: Table, columns: dict[str, int]) -> Platform | None:
    for platform in (MOODLE, CANVAS, BLACKBOARD):
        has_items = any(re.fullmatch(platform.item, title) for title in table.header)
        if columns.keys() >= set(platform.signs) and (not platform.item or has_items or maxima_row(table, platform)):
            return platform
    return None


def _person(row: Row, columns: dict[str, int], platform: Platform | None) -> Person:
    def cells(kind: str) -> list[str]:
        # Excel's ="007" and '007 both keep leading zeros, and pandas writes 7 as 7.0 in a column with gaps.
        found = (
            re.sub(r"^=\"(.*)\"$|^'(\d+)$|^(\d+)\.0$", r"\1\2\3", row[columns.get(name)]) for name in HEADINGS[kind]
        )
        return [" ".join(cell.split()) for cell in found if cell]

    lms_id, email, first, last, name = (next(iter(cells(kind)), "") for kind in list(HEADINGS)[1:])
    ids, key = cells("ids"), ""
    for text in (*ids[:1], lms_id):
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d+([.,]0+|(,\d{3})+)", text, re.IGNORECASE):
            raise Refusal(
                f"Line {row.line}: a spreadsheet has turned an id into the number {text}. Format ids as text."
            )
    if not (first or last):
        last, comma, first = name.partition(",")
        first, _, last = (first, "", last) if comma else name.rpartition(" ")
    if platform is CANVAS:
        lms_id = key = ids.pop(0) if row[columns["id"]] else ""
    elif platform is MOODLE:
        key = found[1] if (found := PARTICIPANT.fullmatch(row[columns["identifier"]])) else ""
    elif platform is BLACKBOARD:
        key = row[columns["username"]]
    return Person(tuple(ids), lms_id, email, first.strip(), last.strip(), platform.name if platform else "", key)


def read(path: Path) -> ClassList:
    table = tables.read(path, _fit, "has no header row with a column such as id, username or email.")
    columns = _columns([table.rows[table.start], *table.body])
    headings = [heading(cell) for cell in table.header]
    for name in (name for names in HEADINGS.values() for name in names if headings.count(name) > 1):
        raise Refusal(f"{path} has two columns called {table.header[columns[name]]!r}. Remove or rename one.")
    platform = _platform(table, columns)
    pairs = [(row, _person(row, columns, platform)) for row in table.body]
    # Platforms have rows that are not students, such as Canvas's "Points Possible".
    pairs = [(row, person) for row, person in pairs if person.key or not platform]
    if not pairs:
        raise Refusal(f"{path} lists no students.")
    return ClassList(table, platform, columns, [row for row, _ in pairs], [person for _, person in pairs])
