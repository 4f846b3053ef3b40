"""Takes work into submitted/, by any route. Nothing that was there is lost."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder import archives
from autograder.compare.status import Status
from autograder.course import people, register
from autograder.course.attempts import Attempt, Attempts, Collected
from autograder.course.deadlines import Deadlines
from autograder.course.gradebook import Gradebook, Student
from autograder.course.grades import Grade
from autograder.course.identity import Person, identify, words
from autograder.course.outputs import Outputs
from autograder.course.store import Store
from autograder.errors import Refusal
from autograder.lms import classlist, downloads, exchange, moodle
from autograder.lms.platform import Delivery
from autograder.operations.publish import publish
from autograder.operations.turn import working_on
from autograder.settings import Course


@dataclass
class Collection:
    """Students' ids, by what became of their work."""

    platform: str
    unplaced: list[str]  # files, each with its cause
    outcomes: dict[str, Collected] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)  # not on the roster, if there is one
    namesakes: list[str] = field(default_factory=list)  # who could be more than one student
    missing: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    untimed: list[str] = field(default_factory=list)  # There is a due date, but no time.
    problems: dict[str, str] = field(default_factory=dict)

    def whose_work_is(self, outcome: Collected) -> list[str]:
        return [student for student, found in self.outcomes.items() if found is outcome]


def collect(
    course: Course,
    name: str,
    source: Path | None = None,
    worksheet: Path | None = None,
    wanted: Callable[[str], bool] = bool,
) -> Collection:
    """From a zip or a folder, or else from the exchange. `wanted` is asked of a platform's key."""
    if worksheet and not source:
        raise Refusal("--worksheet goes with Moodle's zip: set16 collect NAME ZIP --worksheet FILE")
    with working_on(course, name) as (store, outputs), _delivery(store, source) as delivery:
        if worksheet:
            moodle.add_worksheet(delivery, classlist.read(worksheet))
        delivery.attempts = [item for item in delivery.attempts if wanted(item.person.key)]
        return _take_in(store, outputs, delivery)


@contextlib.contextmanager
def _delivery(store: Store, source: Path | None) -> Iterator[Delivery]:
    course, name = store.course, store.name
    if source is None and exchange.is_plug_in(course, "collect"):
        with exchange.fetched_by_plug_in(course, name) as folder:
            entries = list(archives.walk(folder))
            yield downloads.sort_out(entries, name, store.book.students(), zipped=False)
        return
    if source is None:
        yield exchange.inbound(course, name)
        return

    place = source.resolve()
    if course.submitted().is_relative_to(place) or place.is_relative_to(course.submitted()):
        raise Refusal(
            f"{source} is, or holds, the course's own submitted/. "
            "Name a folder with only the work to take in."
        )
    with downloads.opened(source) as entries:
        students = people.everyone(store.book)
        delivery = downloads.sort_out(entries, name, students, zipped=not source.is_dir())
        if not delivery.attempts:
            example = f" {delivery.unplaced[0]}." if delivery.unplaced else ""
            raise Refusal(
                f"{source} holds no work that can be placed. "
                f"Name each notebook or folder for its student.{example}"
            )
        yield delivery


def _take_in(store: Store, outputs: Outputs, delivery: Delivery) -> Collection:
    by_key: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in sorted(delivery.attempts, key=lambda attempt: attempt.receipt.order):
        by_key[attempt.receipt.key].append(attempt)
    collection = Collection(delivery.platform, delivery.unplaced)
    latest = [attempts[-1] for attempts in by_key.values()]
    owners = _Owners(store.book, store.name, latest, collection).settle()

    deadlines = Deadlines(store.book, store.name)
    try:
        for student, attempts in zip(owners, by_key.values(), strict=True):
            outcome = Attempts(deadlines, student, outputs).take(attempts)
            collection.outcomes[student] = outcome
    finally:
        register.save(store.course, store.name, deadlines.register)
    for grade in publish(store, outputs):
        _note(collection, grade, deadlines)
    return collection


def _note(collection: Collection, grade: Grade, deadlines: Deadlines) -> None:
    student, lateness = grade.student.id, grade.lateness
    if grade.status is Status.MISSING:
        collection.missing.append(student)
    if collection.outcomes.get(student, Collected.OUTDATED) is Collected.OUTDATED:
        return
    receipt = deadlines.register.receipts[student]
    if lateness.is_late:
        collection.late.append(student)
    if receipt.problem:
        collection.problems[student] = receipt.problem
    elif lateness.most and not lateness.is_late:
        collection.problems[student] = lateness.doubt
    elif deadlines.due and not lateness.handed_in:
        collection.untimed.append(student)


class _Owners:
    """Finds each person's id, and makes one up for those who match nobody."""

    def __init__(self, book: Gradebook, name: str, latest: list[Attempt], collection: Collection):
        self.book = book
        self.name = name
        self.latest = latest
        self.found = [attempt.person for attempt in latest]
        self.collection = collection
        self.students = people.everyone(book)
        self.provisional = people.provisional(book.course)
        self.roster = {key: self.students[key] for key in self.students.keys() - self.provisional}
        self.used_ids = {key.casefold() for key in self.students}

    def settle(self) -> list[str]:
        """Each person's id. Afterwards all are in the gradebook, and noted as arriving."""
        known = self._identify()
        names = [student.name for student in self.students.values()]
        names += [person.name for place, person in enumerate(self.found) if place not in known]
        bearers = Counter(tuple(words(name)) for name in names)
        owners, kept = [], register.load(self.book.course, self.name)
        with self.book.transaction():
            for place, person in enumerate(self.found):
                if place in known:
                    key, made_up = known[place], known[place] in self.provisional
                else:
                    key = self._new_id(person, bearers)
                    made_up = key not in person.ids or key == person.name
                if self.roster and key not in self.roster:
                    self.collection.strangers.append(key)
                student = self.students.get(key, Student(key))
                people.save_student(self.book, student, person, overwrite=False)
                kept.arriving[key] = replace(self.latest[place].receipt, made_up=made_up)
                owners.append(key)
            register.save(self.book.course, self.name, kept)
        return owners

    def _identify(self) -> dict[int, str]:
        receipts = register.load(self.book.course, self.name).latest
        known = identify(self.found, self.students, receipts)
        # More may be known now than when an id was made up: a roster, or Moodle's worksheet.
        doubtful = [
            place for place in range(len(self.found)) if known.get(place) not in self.roster
        ]
        free = {key: self.roster[key] for key in self.roster.keys() - set(known.values())}
        moves = {}
        for index, key in identify([self.found[place] for place in doubtful], free).items():
            place = doubtful[index]
            if place in known:
                moves[known[place]] = key
            known[place] = key
        people.reassign(self.book, moves, [self.name])
        return known

    def _new_id(self, person: Person, bearers: Counter[tuple[str, ...]]) -> str:
        spelled = tuple(words(person.name))
        key = people.safe_id(person.best_id or "-".join(spelled) or person.key)
        has_namesake = bool(spelled) and not person.best_id and bearers[spelled] > 1
        if has_namesake:
            key += f"-{people.safe_id(person.key)}"
        while key.casefold() in self.used_ids:
            key += "_"
        self.used_ids.add(key.casefold())
        if has_namesake:
            self.collection.namesakes.append(key)
        return key
