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
        """An owner for each of these. The earlier guesses are looked at again too."""
        persons, holders = self._with_guesses(arriving)
        owners = self._identify(persons, holders)
        names = [student.name for student in self.students.values()]
        names += [person.name for place, person in enumerate(persons) if place not in owners]
        bearers = Counter(map(name_words, names))
        for place, person in enumerate(persons):
            if place not in owners:
                key = self._new_id(person, bearers)
                owners[place] = Owner(key, made_up=key not in person.ids or key == person.name)

        self._move({old: (owners[place], persons[place]) for place, old in holders.items()})
        self._settled = [(owner, persons[place]) for place, owner in owners.items()]
        return [owners[place] for place in range(len(arriving))]

    def enrol(self) -> None:
        """Puts the owners into the gradebook, once the register tells which ids are made up."""
        with self.book.transaction():
            for owner, person in self._settled:
                # What is learnt from a guess must not pass for a sure sign the next time.
                known = Person() if owner.guessed else person
                student = self.students.get(owner.student, Student(owner.student))
                people.save_student(self.book, student, known, overwrite=False)

    def _with_guesses(self, arriving: Sequence[Person]) -> tuple[list[Person], dict[int, str]]:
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
            if receipt.guessed and receipt.person:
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
                if is_free and matcher.may_be_the_same(persons[place], student):
                    found[place] = student.id

        # A guess never takes the place of work that the platform has under another key.
        platforms = {person.platform for person in persons if not person.key_is_login}
        platforms |= {person.platform for person in persons if person.lms_id}
        occupied = {key for key, item in self.receipts.items() if item.platform in platforms}
        occupied -= {key for key in occupied if self.receipts[key].group} | set(holders.values())

        were_guesses = {place for place, key in holders.items() if self.receipts[key].guessed}
        were_strangers = {place for place, key in holders.items() if key in self.provisional}
        matcher.by_sure_signs(roster)
        stay(sorted(holders.keys() - were_guesses - were_strangers))
        matcher.by_sure_signs(strangers)
        sure = set(found)
        matcher.by_name(student for student in roster if student.id not in occupied)
        stay(sorted(were_strangers))
        matcher.by_name(student for student in strangers if student.id not in occupied)
        sure |= {
            place for place in were_strangers - were_guesses if found.get(place) == holders[place]
        }
        return {
            place: Owner(key, place not in sure, key in self.provisional)
            for place, key in found.items()
        }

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
                    flags = {"guessed": owner.guessed, "made_up": owner.made_up}
                    receipts[owner.student] = replace(receipt, **flags)  # type: ignore[arg-type]
        register.save(course, name, kept)

    def _free_id(self, key: str) -> str:
        while key.casefold() in self._used_ids:
            key += "_"
        self._used_ids.add(key.casefold())
        return key

    def _new_id(self, person: Person, bearers: Counter[tuple[str, ...]] | None = None) -> str:
        spelled = words(person.name)
        key = people.safe_id(person.best_id or "-".join(spelled) or person.key)
        if spelled and not person.best_id and bearers and bearers[name_words(person.name)] > 1:
            self.namesakes.append(self._free_id(f"{key}-{people.safe_id(person.key)}"))
            return self.namesakes[-1]
        return self._free_id(key)
