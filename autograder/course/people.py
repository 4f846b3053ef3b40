"""The course's students, and the provisional ids of those who matched nobody."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from autograder.course import register
from autograder.course.gradebook import OF_ASSIGNMENT, Gradebook, Student
from autograder.course.identity import identify
from autograder.course.names import Person, as_folder
from autograder.course.submissions import read_submissions
from autograder.disk import printable
from autograder.errors import Refusal
from autograder.settings import Course

ATTEMPTS = ".attempts"


def is_safe_id(text: str) -> bool:
    """An id names a folder, and nbgrader puts it in patterns, addresses and pages as it is."""
    return bool(re.fullmatch(r"\w([\w.@+ -]*[\w-])?", text)) and len(text.encode()) <= 128


def safe_id(text: str) -> str:
    if is_safe_id(text):
        return text
    if is_safe_id(as_folder(text)):
        return as_folder(text)
    return re.sub(r"[^\w@]+", "-", text)[:30].strip("-@") or "student"


def _inert(text: str) -> str | None:
    """Formgrader puts names in its pages unescaped, so the gradebook holds no markup."""
    return printable(" ".join(text.split())).translate(str.maketrans('<>"', "‹›”"))[:128] or None


def everyone(book: Gradebook) -> dict[str, Student]:
    """The gradebook's students, and those who so far have only a folder."""
    return {name: Student(name) for name in book.course.students()} | book.students()


def save_student(book: Gradebook, student: Student, person: Person, overwrite: bool) -> None:
    """Stores what a file says about a student. Without `overwrite` it only fills gaps."""
    values = {}
    if person.email and (overwrite or not student.email):
        values["email"] = _inert(person.email)
    if person.lms_id and (overwrite or not student.lms_user_id):
        values["lms_user_id"] = _inert(person.lms_id)
    if person.name not in ("", student.id) and (overwrite or student.name == student.id):
        values["first_name"] = _inert(person.first_name)
        values["last_name"] = _inert(person.last_name)
    book.put("student", {"id": student.id}, **values)


def provisional(course: Course) -> set[str]:
    """The ids that `collect` made up."""
    ids: set[str] = set()
    for name in register.assignments(course):
        receipts = register.load(course, name).latest
        ids.update(student for student, receipt in receipts.items() if receipt.made_up)
    return ids


def student_called(book: Gradebook, typed: str) -> str:
    found = identify([Person((typed,))], everyone(book))
    if not found:
        raise Refusal(
            f"There is no student {typed!r}. "
            "Add them with `set16 roster`, or collect their work, first."
        )
    return found[0]


def forget(book: Gradebook, made_up: Collection[str]) -> list[str]:
    """Takes those of these ids out of the gradebook that have no work or marks left."""
    course = book.course
    with book.transaction():
        busy = {student for (student,) in book.rows("SELECT student_id FROM submitted_assignment")}
        idle = [
            key
            for key in made_up
            if key not in busy and not any(course.submitted(key).glob("[!.]*"))
        ]
        for student in idle:
            book.execute("DELETE FROM student WHERE id = ?", student)
    return idle


def reassign(
    book: Gradebook, moves: Mapping[str, str], names: Sequence[str], made_up: Collection[str]
) -> None:
    """Gives work, with its marks, to those whose it turns out to be.

    A move from an id to itself confirms that id.
    """
    if not moves:
        return
    for name in names:
        _reassign_in(book, name, moves, made_up)
    forget(book, moves.keys() & set(made_up) - set(moves.values()))


def _reassign_in(
    book: Gradebook, name: str, moves: Mapping[str, str], made_up: Collection[str]
) -> None:
    """The register changes last, so a run that is cut short is finished by the next."""
    course = book.course
    kept, submissions = register.load(course, name), read_submissions(book, name)
    with book.transaction():
        for old, new in moves.items():
            both_have_work = all(course.submitted(key, name).exists() for key in (old, new))
            if old != new:
                if both_have_work or (submissions[old].id and submissions[new].id):
                    continue
                _move_submission(book, name, old, new)
            for receipts in (kept.receipts, kept.arriving):
                if old in receipts:
                    receipts[new] = replace(receipts.pop(old), made_up=False)
            if old in kept.earlier:
                kept.earlier[new] = [replace(item, made_up=False) for item in kept.earlier.pop(old)]
            if old in kept.last_collect:
                kept.last_collect[new] = kept.last_collect.pop(old)
            kept.chosen = [new if student == old else student for student in kept.chosen]
            if old in kept.extensions and old in made_up:
                kept.extensions[new] = kept.extensions.pop(old)
            elif old in kept.extensions:  # It was given to that student, and not to this work.
                book.set_extension(name, new, None)
    register.save(course, name, kept)


def _move_submission(book: Gradebook, name: str, old: str, new: str) -> None:
    book.put("student", {"id": new})
    book.execute(
        f"UPDATE submitted_assignment SET student_id = ? WHERE student_id = ? AND {OF_ASSIGNMENT}",
        new,
        old,
        name,
    )
    for table in ("set16_result", "set16_change", "set16_accepted"):
        move = (
            f"UPDATE OR REPLACE {table} SET student_id = ? WHERE student_id = ? AND assignment = ?"
        )
        book.execute(move, new, old, name)
    course = book.course
    for folder_of in (course.autograded, course.feedback, course.submitted):
        for part in (f"{ATTEMPTS}/{name}", name):
            if folder_of(old, part).exists() and not folder_of(new, part).exists():
                os.renames(folder_of(old, part), folder_of(new, part))
