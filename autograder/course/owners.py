"""Settles whose each piece of work is, and moves what an earlier guess has misplaced."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autograder.course import people, register
from autograder.course.gradebook import Gradebook, Student
from autograder.course.identity import Matcher
from autograder.course.names import Person, name_words, words
from autograder.course.submissions import read_submissions


@dataclass(frozen=True)
class Owner:
    student: str
    guessed: bool = False  # by name alone
    made_up: bool = False


class Owners:
    """Of one assignment's work. Someone who matches nobody gets a provisional id."""

    def __init__(self, book: Gradebook, name: str) -> None:
        self.book = book
        self.name = name
        self.provisional = people.provisional(book.course)
        self.receipts = register.load(book.course, name).latest
        # A collect that was cut short has noted its ids in the register alone.
        self.students = {key: Student(key) for key in self.receipts} | people.everyone(book)
        self._settled: list[tuple[Owner, Person]] = []
        self.moves: dict[str, str] = {}  # of work that was here already
        self.namesakes: list[str] = []
        self._used_ids = {key.casefold() for key in self.students}

    def settle(self, arriving: Sequence[Person] = ()) -> list[Owner]:
        """An owner for each of these. The work that is here is looked at again too."""
        persons, holders = self._with_earlier(arriving)
        owners = self._identify(persons, holders)
        names = [student.name for student in self.students.values()]
        names += [person.name for place, person in enumerate(persons) if place not in owners]
        bearers = Counter(map(name_words, names))
        for place, person in enumerate(persons):
            if place not in owners:
                key = self._new_id(person, bearers)
                owners[place] = Owner(key, made_up=key not in person.ids or key == person.name)

        self._move({old: (owners[place], persons[place]) for place, old in holders.items()})
        for place, owner in owners.items():
            if place < len(arriving) or holders[place] in self.moves:
                self._settled.append((owner, persons[place]))
        return [owners[place] for place in range(len(arriving))]

    def enrol(self) -> None:
        """Puts the owners into the gradebook, once the register tells which ids are made up."""
        with self.book.transaction():
            for owner, person in self._settled:
                # What is learnt from a guess must not pass for a sure sign the next time.
                known = Person() if owner.guessed else person
                student = self.students.get(owner.student, Student(owner.student))
                people.save_student(self.book, student, known, overwrite=False)

    def _with_earlier(self, arriving: Sequence[Person]) -> tuple[list[Person], dict[int, str]]:
        """The people to be placed, and by their place the students who have their work now."""
        matcher = Matcher(arriving, self.students)
        matcher.by_earlier_download(self.receipts)
        persons, holders = list(arriving), matcher.found
        for place, student in holders.items():
            earlier = self.receipts[student].person
            if earlier and earlier.email and not persons[place].email:
                persons[place] = earlier  # This time the worksheet was left out.
        others = self.receipts.keys() - set(holders.values())
        for student in sorted(others.intersection(self.book.course.students(self.name))):
            receipt = self.receipts[student]
            if receipt.person:
                holders[len(persons)] = student
                persons.append(receipt.person)
        return persons, holders

    def _identify(self, persons: list[Person], holders: dict[int, str]) -> dict[int, Owner]:
        matcher = Matcher(persons, self.students)
        found = matcher.found
        roster = [item for key, item in self.students.items() if key not in self.provisional]
        strangers = [item for key, item in self.students.items() if key in self.provisional]

        def stay(places: list[int]) -> None:
            taken = set(found.values())
            for place in places:
                student = self.students[holders[place]]
                is_free = place not in found and student.id not in taken
                # A student may have changed their email since it placed their work.
                is_as_before = persons[place] == self.receipts[student.id].person
                if is_free and (is_as_before or matcher.may_be_the_same(persons[place], student)):
                    found[place] = student.id

        # A guess never takes the place of a student's own work.
        occupied = set(self.book.course.students(self.name)) - set(holders.values())
        occupied -= {key for key, receipt in self.receipts.items() if receipt.group}

        were_guesses = {place for place, key in holders.items() if self.receipts[key].guessed}
        were_strangers = {place for place, key in holders.items() if key in self.provisional}
        matcher.by_sure_signs(roster)
        stay(sorted(holders.keys() - were_guesses - were_strangers))
        matcher.by_sure_signs(strangers)
        sure = set(found)
        matcher.by_name(self._as_guessed([item for item in roster if item.id not in occupied]))
        stay(sorted(were_strangers))
        matcher.by_name(student for student in strangers if student.id not in occupied)
        sure |= {
            place for place in were_strangers - were_guesses if found.get(place) == holders[place]
        }
        return {
            place: Owner(key, place not in sure, key in self.provisional)
            for place, key in found.items()
        }

    def _as_guessed(self, students: list[Student]) -> list[Student]:
        """With the platform ids that other assignments have guessed, so that none gets a second."""
        ids = {}
        for name in set(register.assignments(self.book.course)) - {self.name}:
            for key, receipt in register.load(self.book.course, name).receipts.items():
                if receipt.guessed and receipt.person:
                    ids[key] = receipt.person.lms_id
        return [
            replace(item, lms_user_id=item.lms_user_id or ids.get(item.id)) for item in students
        ]

    def _move(self, by_holder: dict[str, tuple[Owner, Person]]) -> None:
        course, name = self.book.course, self.name
        owners = {old: owner for old, (owner, _) in by_holder.items()}
        leaving = {old for old, owner in owners.items() if owner.student != old}
        if leaving:
            busy = {key for key, item in read_submissions(self.book, name).items() if item.id}
            busy = busy.union(course.students(name)) - leaving
            for old in sorted(leaving):
                if owners[old].student in busy:  # It must still leave a student who is not its own.
                    key = old if old in self.provisional else self._new_id(by_holder[old][1])
                    owners[old] = Owner(key, made_up=True)

        self.moves = {old: owner.student for old, owner in owners.items() if owner.student != old}
        # Two may have to change places, so those go by way of a free id.
        stops = {old: self._free_id(old) for old, new in self.moves.items() if new in self.moves}
        onward = {stop: self.moves[old] for old, stop in stops.items()}
        people.reassign(self.book, self.moves | stops, [name], self.provisional)
        people.reassign(self.book, onward, [name], set(onward))

        kept = register.load(course, name)
        for owner in owners.values():
            for receipts in (kept.receipts, kept.arriving):
                if receipt := receipts.get(owner.student):
                    receipt = replace(receipt, guessed=owner.guessed, made_up=owner.made_up)
                    receipts[owner.student] = receipt
        register.save(course, name, kept)

    def _free_id(self, key: str) -> str:
        while key.casefold() in self._used_ids:
            key += "_"
        self._used_ids.add(key.casefold())
        return key

    def _new_id(self, person: Person, bearers: Counter[tuple[str, ...]] | None = None) -> str:
        spelled = words(person.name)
        if spelled and not person.is_run_together:  # That number may be another's on the roster.
            person = replace(person, lms_id="")
        key = people.safe_id(person.best_id or "-".join(spelled) or person.key)
        if spelled and not person.best_id and bearers and bearers[name_words(person.name)] > 1:
            self.namesakes.append(self._free_id(f"{key}-{people.safe_id(person.key)}"))
            return self.namesakes[-1]
        return self._free_id(key)
