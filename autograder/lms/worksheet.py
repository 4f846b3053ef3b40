"""What Moodle's grading worksheet adds to its zip: who is who, times, extensions and groups."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from autograder.course.attempts import Attempt
from autograder.course.names import DROPPED, Person, name_words, run_together, words
from autograder.errors import Refusal
from autograder.lms.moodle import MOODLE, TIME
from autograder.lms.platform import ClassList, Delivery
from autograder.lms.tables import Row

# How the status of a draft begins.
DRAFTS = """
    draft entwurf brouillon borrador bozza rascunho esborrany concept utkast kladde luonnos
    szkic koncept piszkozat taslak черновик
"""
LANGUAGES = "en de fr es it pt nl ca sv da nb fi pl cs sk sl hr hu ro el tr ru uk"


@functools.cache
def _calendar(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """The names of the months, from 1, and of the days, from 0."""
    from babel import Locale

    locale, months = Locale(language), {}
    for forms in locale.months.values():
        months.update({run_together(name): number for number, name in forms["wide"].items()})
    return months, {words(name)[0]: day for day, name in locale.days["format"]["wide"].items()}


def _dates(text: str, numbers: list[int]) -> Iterator[datetime]:
    if len(numbers) == 3 and numbers[0] > 31:
        yield datetime(*numbers)  # type: ignore[arg-type]
    elif len(numbers) == 2:
        parts = words(text)
        for months, days in map(_calendar, LANGUAGES.split()):
            for month in (months[word] for word in parts if word in months):
                date = datetime(max(numbers), month, min(numbers))
                # One word may be two languages' names for two months. The weekday tells.
                if any(days.get(word) == date.weekday() for word in parts):
                    yield date


def wall_clock(text: str) -> str:
    """A time in the user's language, in the usual form. One that cannot be read stays as it is."""
    found = re.search(r"(\d\d?):(\d\d)(?::\d\d)?\s*([ap])?(?(3)\.? ?m\b)", text, re.IGNORECASE)
    if not found:
        return text.strip("-")
    hour, rest = int(found[1]), text.replace(found[0], " ")
    if found[3]:
        hour = hour % 12 + 12 * (found[3] in "pP")
    try:
        date = next(_dates(rest, list(map(int, re.findall(r"\d+", rest)))))
        return f"{date.replace(hour=hour, minute=int(found[2])):%Y-%m-%d %H:%M}"
    except (StopIteration, ValueError):
        return text


def _own_due_date(row: Row, columns: dict[str, int]) -> str:
    """Only an extension puts a date into the status. It outranks an override."""
    for part in row[columns.get("status")].split(" - "):
        if TIME.search(part):
            return wall_clock(re.sub(r"^\D*?: ", "", part))
    return wall_clock(row[columns.get("duedate")])


def _described(attempt: Attempt, person: Person, row: Row, columns: dict[str, int]) -> Attempt:
    receipt = replace(
        attempt.receipt,
        clock=wall_clock(row[columns.get("lastmodifiedsubmission")]),
        due=_own_due_date(row, columns),
        is_draft=bool(set(words(row[columns.get("status")])[:1]) & set(words(DRAFTS))),
    )
    return replace(attempt, person=person, receipt=receipt)


def _for_member(attempt: Attempt, person: Person, group: str) -> Attempt:
    """Moodle takes feedback by a participant's number, where the group's folder has another."""
    name = person.name.translate(DROPPED).replace("_", " ")
    reply = f"{name}_{person.key}_assignsubmission_file/"
    receipt = replace(attempt.receipt, key=person.key, name=name, reply=reply, group=group)
    return replace(attempt, receipt=receipt)


def add_to(delivery: Delivery, sheet: ClassList) -> None:
    if delivery.platform != MOODLE.name or sheet.platform is not MOODLE:
        raise Refusal(
            "--worksheet is for Moodle's grading worksheet, with Moodle's zip; "
            f"this is {delivery.platform}."
        )
    rows, members = {}, defaultdict(list)
    for person, row in zip(sheet.people, sheet.rows, strict=True):
        rows[person.key] = person, row
        if group := row[sheet.columns.get("group")]:
            members[run_together(group)].append((person, row, group))
    folders = Counter(run_together(attempt.receipt.name) for attempt in delivery.attempts)

    attempts, matched = [], False
    for attempt in delivery.attempts:
        receipt, folder = attempt.receipt, run_together(attempt.receipt.name)
        listed, own_row = rows.get(receipt.key, (None, None))
        if folder in members and folders[folder] > 1:
            delivery.unplaced.append(f"{receipt.reply}: more than one group has that name")
        elif folder in members:
            for member, its_row, group in members[folder]:
                own = _for_member(attempt, member, group)
                attempts.append(_described(own, member, its_row, sheet.columns))
            matched = True
        elif listed and own_row and set(name_words(listed.name)) <= set(name_words(receipt.name)):
            # Before 4.1, each member of a group has a folder with the group's files.
            group = own_row[sheet.columns.get("group")]
            if group and folder.startswith(run_together(group)):
                attempt.receipt = replace(receipt, group=group)
            attempts.append(_described(attempt, listed, own_row, sheet.columns))
            matched = True
        else:
            attempts.append(attempt)
    if not matched:
        raise Refusal(
            f"{sheet.table.path} has none of the zip's participants. "
            "Is it another assignment's worksheet?"
        )
    delivery.attempts = attempts
