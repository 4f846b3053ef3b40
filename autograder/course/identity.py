"""Who is who. Rosters, downloads and platforms' gradebooks each name students in their own way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from autograder.course.gradebook import Student
from autograder.course.register import Receipt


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

    @property
    def best_id(self) -> str:
        return next(filter(None, (*self.ids, self.lms_id, self.email)), "")

    @property
    def key_is_login(self) -> bool:
        return self.ids[:1] == (self.key,)


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text)
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", bare.casefold())


def _spellings(name: str) -> set[str]:
    """A name run together, from each of its words on: Canvas writes Sample One as onesample."""
    parts = words(name)[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def _folded(*signs: str | None) -> list[str]:
    return [sign.casefold() for sign in signs if sign]


def identify(
    people: Sequence[Person],
    students: Mapping[str, Student],
    receipts: Mapping[str, Receipt] | None = None,
    by_name: bool = True,
) -> dict[int, str]:
    """Students' ids, by place in `people`. The surest sign is tried first."""
    matcher = _Matcher(people, students)
    matcher.by_earlier_download(receipts or {})
    matcher.by_platform_id()
    matcher.by_login()
    matcher.by_email()
    matcher.by_any_id()
    if by_name:
        matcher.by_name()
    return matcher.found


class _Matcher:
    def __init__(self, people: Sequence[Person], students: Mapping[str, Student]) -> None:
        self.people = people
        self.students = students
        self.found: dict[int, str] = {}
        self.ids_are_the_platforms = any(map(self._has_own_platform_id_as_id, people))

    def by_earlier_download(self, receipts: Mapping[str, Receipt]) -> None:
        logins = {person.key for person in self.people if person.key_is_login}

        def signs(student: Student) -> list[str]:
            receipt = receipts.get(student.id)
            return [f"{receipt.platform} {receipt.key}"] if receipt else []

        def agree(person: Person, student: Student) -> bool:
            if person.key != student.id and student.id in logins:
                return False  # Its owner has now handed in under that very id.
            if person.lms_id or person.key_is_login:
                return True
            # Moodle's numbers start afresh in each assignment, so another's file may reuse them.
            ours, theirs = set(words(receipts[student.id].name)), set(words(person.name))
            return ours <= theirs or theirs <= ours

        self._match(lambda person: [f"{person.platform} {person.key}"], signs, agree)

    def by_platform_id(self) -> None:
        self._match(lambda person: [person.lms_id], lambda student: [self._platform_id(student)])

    def by_login(self) -> None:
        self._match(lambda person: person.ids[:1], lambda student: [student.id])

    def by_email(self) -> None:
        self._match(
            lambda person: _folded(person.email),
            lambda student: _folded(student.email, student.id),
        )

    def by_any_id(self) -> None:
        self._match(
            lambda person: _folded(*person.ids),
            lambda student: _folded(student.id, student.email, student.lms_user_id),
        )

    def by_name(self) -> None:
        def signs(student: Student) -> set[str]:
            return set() if student.name == student.id else _spellings(student.name)

        def agree(person: Person, student: Student) -> bool:
            emails = set(_folded(person.email, student.email))
            return len(emails) < 2 and self._may_be_the_same(person, student)

        self._match(lambda person: ["".join(words(person.name))], signs, agree)

    def _has_own_platform_id_as_id(self, person: Person) -> bool:
        """A number that matches by chance would come with another name."""
        student = self.students.get(person.lms_id)
        if student is None:
            return False
        if student.name == student.id:
            return True
        return bool(student.last_name) and "".join(words(person.name)) in _spellings(student.name)

    def _platform_id(self, student: Student) -> str:
        if student.lms_user_id:
            return student.lms_user_id
        return student.id if self.ids_are_the_platforms else ""

    def _may_be_the_same(self, person: Person, student: Student) -> bool:
        theirs, ours = person.lms_id, self._platform_id(student)
        return theirs == ours or not (theirs.isdigit() and ours.isdigit())

    def _match(
        self,
        signs_of_person: Callable[[Person], Iterable[str]],
        signs_of_student: Callable[[Student], Iterable[str]],
        agree: Callable[[Person, Student], bool] | None = None,
    ) -> None:
        """Pairs those who share a sign. Only a one-to-one match counts."""
        agree = agree or self._may_be_the_same
        taken = set(self.found.values())
        bearers = defaultdict(set)
        for student in self.students.values():
            if student.id not in taken:
                for sign in filter(None, signs_of_student(student)):
                    bearers[sign].add(student.id)

        claims = defaultdict(list)
        for place, person in enumerate(self.people):
            if place in self.found:
                continue
            candidates = set().union(*(bearers[sign] for sign in signs_of_person(person)))
            fitting = [key for key in candidates if agree(person, self.students[key])]
            if len(fitting) == 1:
                claims[fitting[0]].append(place)
        for key, places in claims.items():
            if len(places) == 1:
                self.found[places[0]] = key
