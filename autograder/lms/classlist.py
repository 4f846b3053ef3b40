"""Reads who is in a roster or in a platform's gradebook."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autograder.course.names import Person
from autograder.errors import Refusal
from autograder.lms import tables
from autograder.lms.blackboard import BLACKBOARD
from autograder.lms.brightspace import BRIGHTSPACE
from autograder.lms.canvas import CANVAS
from autograder.lms.moodle import MOODLE, worksheet_columns
from autograder.lms.platform import ClassList, heading
from autograder.lms.tables import Row

# What a file may call each column, the best first, without case, spaces or punctuation.
IDS = """id username sisloginid loginid login netid userid user studentid studentnumber idnumber
         orgdefinedid sisuserid sid""".split()  # noqa: SIM905
LMS_IDS = ["lmsuserid", "lmsid", "canvasid", "canvasuserid"]
EMAILS = ["email", "emailaddress", "mail", "studentemail"]
FIRST_NAMES = ["firstname", "first", "givenname", "givennames", "forename"]
LAST_NAMES = ["lastname", "last", "surname", "familyname"]
FULL_NAMES = ["fullname", "name", "studentname", "student"]
GROUPS = """group groupname team teamname projectgroup groupnumber groupid gruppe groupe grupo
            gruppo groep""".split()  # noqa: SIM905
KEYS = {*IDS, *LMS_IDS, *EMAILS, "identifier"}
HEADINGS = KEYS.union(FIRST_NAMES, LAST_NAMES, FULL_NAMES)

# Excel's ="007" and '007 both keep leading zeros. pandas writes 7 as 7.0 in a column with gaps.
# Brightspace writes #007.
WRAPPED_ID = re.compile(r"^=\"(.*)\"$|^'(\d+)$|^(\d+)\.0$|^#(.+)$")
SPOILT_ID = re.compile(r"\d([.,]\d+)?E\+\d+|\d+([.,]0+|(,\d{3})+)", re.IGNORECASE)


def _columns(rows: Sequence[Row]) -> dict[str, int]:
    named: dict[str, int] = {}
    for place, cell in enumerate(rows[0].cells):
        named.setdefault(heading(cell), place)
    if group := next((name for name in GROUPS if name in named), None):
        named["group"] = named[group]
    if "identifier" not in named and (worksheet := worksheet_columns(rows)):
        return {name: place for name, place in named.items() if place} | worksheet
    return named


def _fit(rows: Sequence[Row]) -> int:
    found = _columns(rows).keys()
    return len(found & HEADINGS) if found & KEYS else 0


def _person(row: Row, columns: dict[str, int]) -> Person:
    def cells(headings: list[str]) -> list[str]:
        texts = (WRAPPED_ID.sub(r"\1\2\3\4", row[columns.get(name)]) for name in headings)
        return [" ".join(text.split()) for text in texts if text]

    def cell(headings: list[str]) -> str:
        return next(iter(cells(headings)), "")

    for text in (cell(IDS), cell(LMS_IDS)):
        if SPOILT_ID.fullmatch(text):
            raise Refusal(
                f"Line {row.line}: a spreadsheet has turned an id into the number {text}. "
                "Format ids as text."
            )
    first, last, whole = cell(FIRST_NAMES), cell(LAST_NAMES), cell(FULL_NAMES)
    if not (first or last):
        if "," in whole:
            last, _, first = whole.partition(",")
        else:
            first, _, last = whole.rpartition(" ")
    return Person(tuple(cells(IDS)), cell(LMS_IDS), cell(EMAILS), first.strip(), last.strip())


def read(path: Path) -> ClassList:
    table = tables.read(
        path, _fit, "has no header row with a column such as id, username or email."
    )
    columns = _columns([table.rows[table.start], *table.body])
    headings = [heading(cell) for cell in table.header]
    for name in sorted(HEADINGS):
        if headings.count(name) > 1:
            title = table.header[columns[name]]
            raise Refusal(f"{path} has two columns called {title!r}. Remove or rename one.")
    platforms = (MOODLE, CANVAS, BLACKBOARD, BRIGHTSPACE)
    platform = next((item for item in platforms if item.is_gradebook(table, columns)), None)

    rows, people = [], []
    for row in table.body:
        person = _person(row, columns)
        if platform:
            person = replace(platform.listed_person(person, row, columns), platform=platform.name)
        # Platforms have rows that are no students, such as Canvas's "Points Possible".
        if person.key or not platform:
            rows.append(row)
            people.append(person)
    if not people:
        raise Refusal(f"{path} lists no students.")
    return ClassList(table, platform, columns, rows, people)
