"""Puts a class list in the gradebook."""

from dataclasses import dataclass, replace

from autograder.course import Course
from autograder.errors import Refusal
from autograder.platforms.classlist import ClassList
from autograder.records import people
from autograder.records.gradebook import Gradebook, Student
from autograder.records.people import Person


@dataclass(frozen=True)
class Enrolled:
    added: list[str]
    known: list[str]
    renamed: dict[str, str]  # ids that `collect` had made up, and the roster's
    others: list[str]  # in the course, but not in this file


def _checked(listed: ClassList) -> dict[str, Person]:
    """The file's students by id. One bad row refuses them all, so that nobody is silently left out."""
    found: dict[str, Person] = {}
    lines: dict[tuple[str, str], int] = {}
    needs_id = not listed.platform and any(person.ids for person in listed.people)
    for row, person in zip(listed.rows, listed.people, strict=True):
        where = f"{listed.table.path}, line {row.line}"
        key = next(filter(None, (*person.ids, person.lms_id, person.email)), "")
        if not key or (needs_id and not person.ids):
            raise Refusal(f"{where} has no id. Give it one, or delete the line.")
        if " " in key and not any(row.cells[1:]) and len(listed.table.header) > 1:
            raise Refusal(f"{where}: {key[:60]!r} looks like a remark, and no student. Delete the line.")
        key = people.safe_id(key) if key == person.email else key
        if not people.is_safe_id(key):
            raise Refusal(f"{where}: the id {key[:60]!r} cannot name a folder. Use letters, digits and . _ - @.")
        # A platform may know a student by their second id, such as a user name beside a student number.
        person = replace(
            person, lms_id=person.lms_id or next((each for each in person.ids[1:] if not each.isdigit()), "")
        )
        if found.get(key) == person:
            continue
        for sign in (("id", key.casefold()), ("platform id", person.lms_id)):
            if sign[1] and lines.setdefault(sign, row.line) != row.line:
                raise Refusal(f"{where}: the {sign[0]} {sign[1]} is also on line {lines[sign]}, with other details.")
        found[key] = person
    return found


def enrol(course: Course, book: Gradebook, listed: ClassList) -> Enrolled:
    """The caller holds the course's lock."""
    wanted, students, provisional = _checked(listed), people.everyone(course, book), people.provisional(course)
    fresh = [key for key in wanted if key not in students]
    # Of those already here under another id, only one whose id was made up is matched by name alone.
    rest = {key: student for key, student in students.items() if key not in wanted}
    rest = {key: s if key in provisional else replace(s, first_name=None, last_name=None) for key, s in rest.items()}
    same = {fresh[at]: old for at, old in people.identify([wanted[key] for key in fresh], rest).items()}
    unpadded = {key.lstrip("0"): key for key in rest if key.isdigit()}
    for key in (key for key in fresh if key not in same and key.isdigit() and key.lstrip("0") in unpadded):
        raise Refusal(
            f"{listed.table.path} has the id {key}, and the course has {unpadded[key.lstrip('0')]}. "
            "A spreadsheet may have dropped leading zeros: format ids as text."
        )
    renamed = {old: key for key, old in same.items() if old in provisional}
    kept = {key: old for key, old in same.items() if old not in provisional}
    with book.transaction():
        for key, person in wanted.items():
            before = students.get(same.get(key, key), Student(key))
            lms_id = before.lms_user_id if (before.lms_user_id or "").isdigit() and not person.lms_id.isdigit() else ""
            merged = replace(person, lms_id=lms_id or person.lms_id, email=person.email or before.email or "")
            people.enrol(book, Student(kept.get(key, key)), merged, overwrite=True)
    confirmed = {key: key for key in wanted if key in provisional}
    people.reassign(course, book, renamed | confirmed, course.assignments())
    known = [kept.get(key, key) for key in wanted if key in students or key in same]
    others = sorted(people.everyone(course, book).keys() - wanted.keys() - set(known))
    return Enrolled([key for key in fresh if key not in same], known, renamed, others)
