"""Who is who. Rosters, downloads and platforms' gradebooks each name students in their own way."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from autograder.course import Course
from autograder.notebooks.files import printable
from autograder.records import register
from autograder.records.gradebook import Gradebook, Student
from autograder.records.register import Receipt


@dataclass(frozen=True)
class Person:
    """A student as one file describes them."""

    ids: tuple[str, ...] = ()  # user names and student numbers, the best first
    lms_id: str = ""  # the platform's own, which lasts from one assignment to the next
    email: str = ""
    first_name: str = ""  # or the whole name, where it is not split
    last_name: str = ""
    platform: str = ""
    key: str = ""  # how the platform's download for this assignment names them

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


def is_safe_id(text: str) -> bool:
    """An id is a folder's name, and nbgrader puts it in patterns, addresses and pages as it is."""
    return bool(re.fullmatch(r"\w([\w.@+ -]*[\w-])?", text)) and len(text.encode()) <= 128


def safe_id(text: str) -> str:
    return text if is_safe_id(text) else re.sub(r"[^\w@]+", "-", text)[:30].strip("-@") or "student"


def inert(text: str) -> str | None:
    """Formgrader puts names in its pages unescaped, so the gradebook holds none that could be markup."""
    return printable(" ".join(text.split())).translate(str.maketrans('<>"', "‹›”"))[:128] or None


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", bare.casefold())


def _spellings(name: str) -> set[str]:
    """A name run together, from each of its words on: Canvas writes Sample One as onesample."""
    parts = words(name)[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def everyone(course: Course, book: Gradebook) -> dict[str, Student]:
    """The gradebook's students, and those who so far have only a folder."""
    folders = [path.name for path in course.submitted().glob("[!.]*") if path.is_dir()]
    return {**{name: Student(name) for name in folders}, **book.students()}


def identify(
    people: Sequence[Person], students: Mapping[str, Student], receipts: Mapping[str, Receipt] | None = None
) -> dict[int, str]:
    """Students' ids, by place in `people`. The surest sign is tried first, and only a one-to-one match counts."""
    receipts = receipts or {}
    logins = {person.key for person in people if person.ids[:1] == (person.key,)}
    Signs = Iterable[str | None]

    def receipt(student: Student) -> Signs:
        found = receipts.get(student.id)
        return [f"{found.platform} {found.key}"] if found else []

    def same_download(person: Person, student: Student) -> bool:
        if person.key != student.id and student.id in logins:
            return False  # Its owner has now handed in under that very id.
        # Moodle's numbers start afresh in each assignment, so a file of another one may reuse them.
        ours, theirs = set(words(receipts[student.id].name)), set(words(person.name))
        return bool(person.lms_id or person.ids[:1] == (person.key,)) or ours <= theirs or theirs <= ours

    # A roster's own ids may be the platform's. A number that matches by chance would come with another name.
    shares_ids = any(
        (twin := students.get(person.lms_id))
        and (twin.name == twin.id or (twin.last_name and "".join(words(person.name)) in _spellings(twin.name)))
        for person in people
    )

    def lms_id(student: Student) -> str:
        return student.lms_user_id or (student.id if shares_ids else "")

    def alike(person: Person, student: Student) -> bool:
        return not (person.lms_id.isdigit() and lms_id(student).isdigit() and person.lms_id != lms_id(student))

    def namesake(person: Person, student: Student) -> bool:
        emails = {email.casefold() for email in (person.email, student.email) if email}
        return alike(person, student) and len(emails) < 2

    def folded(*signs: str | None) -> Signs:
        return [sign.casefold() for sign in signs if sign]

    def names(student: Student) -> Signs:
        return _spellings(student.name if student.name != student.id else "")

    passes: list[tuple[Callable[[Person], Signs], Callable[[Student], Signs], Callable[[Person, Student], bool]]] = [
        (lambda p: [f"{p.platform} {p.key}"], receipt, same_download),
        (lambda p: [p.lms_id], lambda s: [lms_id(s)], alike),
        (lambda p: p.ids[:1], lambda s: [s.id], alike),
        (lambda p: folded(p.email), lambda s: folded(s.email, s.id), alike),
        (lambda p: folded(*p.ids), lambda s: folded(s.id, s.email, s.lms_user_id), alike),
        (lambda p: ["".join(words(p.name))], names, namesake),
    ]
    found: dict[int, str] = {}
    for of_person, of_student, agree in passes:
        taken, index, claims = set(found.values()), defaultdict(set), defaultdict(list)
        for student in students.values():
            for sign in filter(None, of_student(student) if student.id not in taken else ()):
                index[sign].add(student.id)
        for place, person in enumerate(people):
            holders = {key for sign in of_person(person) for key in index.get(sign or "", ()) if place not in found}
            if len(fitting := [key for key in holders if agree(person, students[key])]) == 1:
                claims[fitting[0]].append(place)
        found |= {places[0]: key for key, places in claims.items() if len(places) == 1}
    return found


def enrol(book: Gradebook, student: Student, person: Person, overwrite: bool) -> None:
    """Stores what a file says about a student. Without `overwrite` it only fills gaps."""
    said = {"email": person.email, "lms_user_id": person.lms_id}
    values = {key: inert(text) for key, text in said.items() if text and (overwrite or not getattr(student, key))}
    if person.name not in ("", student.id) and (overwrite or student.name == student.id):
        values |= {"first_name": inert(person.first_name), "last_name": inert(person.last_name)}
    book.put("student", {"id": student.id}, **values)


def provisional(course: Course) -> set[str]:
    """The ids that `collect` made up."""
    registers = (register.load(course, name) for name in course.assignments())
    return {student for each in registers for student, receipt in each.receipts.items() if receipt.made_up}


def reassign(course: Course, book: Gradebook, moves: Mapping[str, str], names: Sequence[str]) -> None:
    """Gives the work under provisional ids, with its marks, to the students whose it turns out to be.

    The register changes last, so a run that is cut short is finished by the next.
    """
    for name in names if moves else ():
        kept, entries = register.load(course, name), book.entries(name)
        clear = {
            old: new
            for old, new in moves.items()
            if not (course.submitted(old, name).exists() and course.submitted(new, name).exists())
            and not (old in entries and new in entries)
        }
        with book.transaction():
            for old, new in clear.items():
                book.put("student", {"id": new})
                book.db.execute(
                    """UPDATE submitted_assignment SET student_id = ? WHERE student_id = ?
                       AND assignment_id = (SELECT id FROM assignment WHERE name = ?)""",
                    [new, old, name],
                )
                for step in (course.autograded, course.feedback, course.submitted):
                    for part in (f".attempts/{name}", name):
                        if step(old, part).exists() and not step(new, part).exists():
                            os.renames(step(old, part), step(new, part))
                if old in kept.receipts:
                    kept.receipts[new] = replace(kept.receipts.pop(old), made_up=False)
                if old in kept.extensions:
                    kept.extensions[new] = kept.extensions.pop(old)
        for same in moves.keys() & moves.values() & kept.receipts.keys():
            kept.receipts[same] = replace(kept.receipts[same], made_up=False)
        if kept != register.Register():
            register.save(course, name, kept)
    with book.transaction():
        busy = {student for (student,) in book.db.execute("SELECT student_id FROM submitted_assignment")}
        busy |= set(moves.values())
        idle = [[old] for old in moves if old not in busy and not course.submitted(old).exists()]
        book.db.executemany("DELETE FROM student WHERE id = ?", idle)
