"""Puts a class list in the gradebook."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.course import groups, people, register
from autograder.course.gradebook import Gradebook, Student
from autograder.course.identity import identify
from autograder.course.lock import locked
from autograder.course.names import Person, as_folder
from autograder.course.outputs import Outputs
from autograder.course.owners import Owners
from autograder.course.store import Store
from autograder.errors import Refusal
from autograder.lms import classlist
from autograder.lms.platform import ClassList
from autograder.lms.tables import Row
from autograder.operations.publish import publish
from autograder.settings import Course


@dataclass(frozen=True)
class Enrolled:
    added: list[str]
    known: list[str]
    renamed: dict[str, str]  # ids that `collect` had made up, and the roster's
    others: list[str]  # in the course, but not in this file
    groups: int
    moves: dict[tuple[str, str], str] = field(default_factory=dict)  # by assignment and wrong id
    guessed: set[str] = field(default_factory=set)  # whose work is theirs by name alone


def import_roster(course: Course, path: Path) -> Enrolled:
    listed = classlist.read(path)
    with locked(course), Gradebook(course) as book, Outputs(course) as outputs:
        enrolled = _enrol(book, listed)
        for name in register.assignments(course):
            owners = Owners(book, name)
            owners.settle()
            owners.enrol()
            enrolled.moves.update({(name, old): new for old, new in owners.moves.items()})
            receipts = register.load(course, name).receipts
            enrolled.guessed.update(key for key, item in receipts.items() if item.guessed)
        for name in course.assignments():
            if course.report(name).exists():
                publish(Store(book, name), outputs)
    return enrolled


def _id_of(listed: ClassList, row: Row, person: Person, needs_id: bool) -> str:
    where, key = f"{listed.table.path}, line {row.line}", person.best_id
    if not key or (needs_id and not person.ids):
        raise Refusal(f"{where} has no id. Give it one, or delete the line.")
    if " " in key and not any(row.cells[1:]) and len(listed.table.header) > 1:
        raise Refusal(
            f"{where}: {key[:60]!r} looks like a remark, and no student. Delete the line."
        )
    if key == person.email:
        key = people.safe_id(key)
    key = as_folder(key)
    if not people.is_safe_id(key):
        raise Refusal(
            f"{where}: the id {key[:60]!r} cannot name a folder. Use letters, digits and . _ - @."
        )
    return key


def _students_by_id(listed: ClassList) -> dict[str, Person]:
    """One bad row refuses them all, so that nobody is silently left out."""
    found: dict[str, Person] = {}
    first_lines: dict[tuple[str, str], int] = {}
    needs_id = not listed.platform and any(person.ids for person in listed.people)
    for row, person in zip(listed.rows, listed.people, strict=True):
        key = _id_of(listed, row, person, needs_id)
        # A platform may know a student by their second id: a user name beside a student number.
        user_names = [other for other in person.ids[1:] if not other.isdigit()]
        if user_names and not person.lms_id:
            person = replace(person, lms_id=user_names[0])
        if found.get(key) == person:
            continue
        for kind, sign in (("id", key.casefold()), ("platform id", person.lms_id)):
            first_line = first_lines.setdefault((kind, sign), row.line)
            if sign and first_line != row.line:
                raise Refusal(
                    f"{listed.table.path}, line {row.line}: the {kind} {sign} is also on line "
                    f"{first_line}, with other details."
                )
        found[key] = person
    return found


def _groups(listed: ClassList) -> dict[str, str]:
    """By id. Empty if the file has no such column."""
    found: dict[str, str] = {}
    for row, person in zip(listed.rows, listed.people, strict=True):
        if "group" in listed.columns:
            key, group = _id_of(listed, row, person, False), row[listed.columns["group"]]
            if found.setdefault(key, group) != group:
                raise Refusal(f"{listed.table.path}, line {row.line}: {key} is in a second group.")
    return found


def _here_under_another_id(
    fresh: dict[str, Person], rest: dict[str, Student], provisional: set[str], path: Path
) -> dict[str, str]:
    """The course's id for each of the file's new ids that has one."""
    candidates = {}
    for key, student in rest.items():
        if key not in provisional:  # Only one whose id was made up is matched by name alone.
            student = replace(student, first_name=None, last_name=None)
        candidates[key] = student
    keys = list(fresh)
    same = {keys[place]: old for place, old in identify(list(fresh.values()), candidates).items()}

    unpadded = {key.lstrip("0"): key for key in rest if key.isdigit()}
    for key in fresh:
        if key not in same and key.isdigit() and key.lstrip("0") in unpadded:
            raise Refusal(
                f"{path} has the id {key}, and the course has {unpadded[key.lstrip('0')]}. "
                "A spreadsheet may have dropped leading zeros: format ids as text."
            )
    return same


def _merged(person: Person, before: Student) -> Person:
    """What the file leaves out stays, and a platform's number outranks a user name."""
    if (before.lms_user_id or "").isdigit() and not person.lms_id.isdigit():
        person = replace(person, lms_id=before.lms_user_id or "")
    return replace(person, email=person.email or before.email or "")


def _note_guesses(book: Gradebook, strangers: list[Student]) -> None:
    """What was known of a provisional student stays with their work, to be looked at again."""
    for name in register.assignments(book.course):
        kept = register.load(book.course, name)
        for stranger, receipts in itertools.product(strangers, (kept.receipts, kept.arriving)):
            if receipt := receipts.get(stranger.id):
                person = receipt.person or Person(
                    lms_id=stranger.lms_user_id or "",
                    email=stranger.email or "",
                    first_name=stranger.name,
                    platform=receipt.platform,
                    key=receipt.key,
                )
                receipts[stranger.id] = replace(receipt, guessed=True, person=person)
        register.save(book.course, name, kept)


def _enrol(book: Gradebook, listed: ClassList) -> Enrolled:
    wanted, students = _students_by_id(listed), people.everyone(book)
    provisional = people.provisional(book.course)
    fresh = {key: person for key, person in wanted.items() if key not in students}
    rest = {key: student for key, student in students.items() if key not in wanted}
    same = _here_under_another_id(fresh, rest, provisional, listed.table.path)

    group_of = _groups(listed)
    added, known, guessed, moves = [], [], [], {}
    with book.transaction():
        for key, person in wanted.items():
            old = same.get(key, key)
            kept = key if old in provisional else old
            before = students.get(old, Student(key))
            if (
                old != key
                and old in provisional
                and not identify([person], {old: before}, by_name=False)
            ):
                guessed.append(before)
                before = Student(key)
            people.save_student(book, Student(kept), _merged(person, before), overwrite=True)
            if key in group_of:
                groups.set_group(book, kept, group_of[key])
            if old in provisional:
                moves[old] = key
            if old in students:
                known.append(kept)
            else:
                added.append(kept)
    _note_guesses(book, guessed)
    people.reassign(book, moves, book.course.assignments(), provisional)
    renamed = {old: new for old, new in moves.items() if old != new}
    others = sorted(people.everyone(book).keys() - wanted.keys() - set(known))
    return Enrolled(added, known, renamed, others, len(set(group_of.values()) - {""}))
