"""Who is who. Rosters, downloads and platforms' gradebooks each name students in their own way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from autograder.course.gradebook import Student
from autograder.course.names import Person, as_folder, name_words, run_together, spellings
from autograder.course.register import Receipt


def _folded(*signs: str | None) -> list[str]:
    return [sign.casefold() for sign in signs if sign]


def identify(
    people: Sequence[Person],
    students: Mapping[str, Student],
    receipts: Mapping[str, Receipt] | None = None,
    by_name: bool = True,
) -> dict[int, str]:
    """Students' ids, by place in `people`. The surest sign is tried first."""
    matcher = Matcher(people, students)
    matcher.by_earlier_download(receipts or {})
    matcher.by_sure_signs(students.values())
    if by_name:
        matcher.by_name(students.values())
    return matcher.found


class Matcher:
    """Each step pairs some of the people who are left with some of the students who are left."""

    def __init__(self, people: Sequence[Person], students: Mapping[str, Student]) -> None:
        self.people = people
        self.students = students
        self.found: dict[int, str] = {}
        self._ids_are_the_platforms = any(map(self._has_own_platform_id_as_id, people))

    def by_earlier_download(self, receipts: Mapping[str, Receipt]) -> None:
        logins = {person.key for person in self.people if person.key_is_login}

        def signs(student: Student) -> list[tuple[str, str]]:
            receipt = receipts.get(student.id)
            return [(receipt.platform, receipt.key)] if receipt and receipt.key else []

        def agree(person: Person, student: Student) -> bool:
            if person.key != student.id and student.id in logins:
                return False  # Its owner has now handed in under that very id.
            if person.lms_id or person.key_is_login:
                return True
            # Moodle's numbers start afresh in each assignment, so another's file may reuse them.
            ours, theirs = set(name_words(receipts[student.id].name)), set(name_words(person.name))
            return ours <= theirs or theirs <= ours

        everyone = self.students.values()
        self._match(everyone, lambda person: [(person.platform, person.key)], signs, agree)

    def by_sure_signs(self, among: Iterable[Student]) -> None:
        among = list(among)
        self._match(among, lambda person: [person.lms_id], lambda one: [self._platform_id(one)])
        self._match(among, lambda person: person.ids[:1], lambda student: [student.id])
        self._match(
            among,
            lambda person: _folded(person.email),
            lambda student: _folded(student.email, student.id),
        )
        self._match(
            among,
            lambda person: _folded(*person.ids, *map(as_folder, person.ids)),
            lambda student: _folded(student.id, student.email),
        )
        self._match(
            among,
            lambda person: _folded(*person.ids),
            lambda student: _folded(student.lms_user_id),
            self._has_no_other_name,
        )

    def by_name(self, among: Iterable[Student]) -> None:
        def signs_of_person(person: Person) -> list[Hashable]:
            parts = name_words(person.name)
            if person.is_run_together or len(parts) == 1:
                return [run_together(person.name)]
            return [parts, *(("as one word", text) for text in spellings(person.name))]

        def signs(student: Student) -> list[Hashable]:
            if student.name == student.id:
                return []
            parts = name_words(student.name)
            if len(parts) == 1:  # As Canvas wrote it, for someone who was not on the roster.
                return [parts[0], ("as one word", parts[0])]
            return [parts, *spellings(student.name)]

        self._match(among, signs_of_person, signs, self.may_be_the_same)

    def may_be_the_same(self, person: Person, student: Student) -> bool:
        emails = set(_folded(person.email, student.email))
        return len(emails) < 2 and self._has_no_other_id(person, student)

    def _has_own_platform_id_as_id(self, person: Person) -> bool:
        """A number that matches by chance would come with another name."""
        student = self.students.get(person.lms_id)
        if student is None:
            return False
        if student.name == student.id:
            return True
        return bool(student.last_name) and run_together(person.name) in spellings(student.name)

    def _platform_id(self, student: Student) -> str:
        if student.lms_user_id:
            return student.lms_user_id
        return student.id if self._ids_are_the_platforms else ""

    def _has_no_other_name(self, person: Person, student: Student) -> bool:
        """A student number may by chance be another student's number on the platform."""
        has_names = person.last_name and student.last_name
        is_another = has_names and set(name_words(person.name)).isdisjoint(name_words(student.name))
        return not is_another and self._has_no_other_id(person, student)

    def _has_no_other_id(self, person: Person, student: Student) -> bool:
        theirs, ours = person.lms_id, self._platform_id(student)
        return theirs == ours or not (theirs.isdigit() and ours.isdigit())

    def _match(
        self,
        among: Iterable[Student],
        signs_of_person: Callable[[Person], Iterable[Hashable]],
        signs_of_student: Callable[[Student], Iterable[Hashable]],
        agree: Callable[[Person, Student], bool] | None = None,
    ) -> None:
        """Pairs those who share a sign. Only a one-to-one match counts."""
        if len(self.found) == len(self.people):
            return
        agree = agree or self._has_no_other_id
        taken = set(self.found.values())
        bearers = defaultdict(set)
        for student in among:
            if student.id not in taken:
                for sign in filter(None, signs_of_student(student)):
                    bearers[sign].add(student)

        claims = defaultdict(list)
        for place, person in enumerate(self.people):
            if place in self.found:
                continue
            candidates = set().union(*(bearers[sign] for sign in signs_of_person(person)))
            fitting = [student.id for student in candidates if agree(person, student)]
            if len(fitting) == 1:
                claims[fitting[0]].append(place)
        for key, places in claims.items():
            if len(places) == 1:
                self.found[places[0]] = key
