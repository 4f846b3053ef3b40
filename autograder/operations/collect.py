"""Takes work into submitted/, by any route. Nothing that was there is lost."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder import archives
from autograder.assignment.recognise import UNKNOWN, Recogniser
from autograder.compare.status import Status
from autograder.course import groups, people, register
from autograder.course.attempts import Attempt, Collected, Intake
from autograder.course.deadlines import Deadlines
from autograder.course.grades import Grade
from autograder.course.outputs import Outputs
from autograder.course.owners import Owners
from autograder.course.shelf import read_entries
from autograder.course.store import Store
from autograder.errors import Refusal, Ungradable
from autograder.lms import classlist, downloads, exchange, worksheet
from autograder.lms.platform import Delivery
from autograder.operations.publish import publish
from autograder.operations.sharing import Sharing, Work
from autograder.operations.turn import working_on
from autograder.settings import Course

SAMPLE = 15  # attempts that are read to tell which assignment a download is for


@dataclass
class Collection:
    """Students' ids, by what became of their work."""

    platform: str
    unplaced: list[str]  # files, each with its cause
    outcomes: dict[str, Collected] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)  # not on the roster, if there is one
    namesakes: list[str] = field(default_factory=list)  # who could be more than one student
    moves: dict[str, str] = field(default_factory=dict)  # of work that was under another id
    groups: dict[str, list[str]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # missing, though a groupmate is not
    missing: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    untimed: list[str] = field(default_factory=list)  # There is a due date, but no time.
    problems: dict[str, str] = field(default_factory=dict)
    grades: list[Grade] = field(default_factory=list)  # of those whose work was taken

    def whose_work_is(self, outcome: Collected) -> list[str]:
        return [student for student, found in self.outcomes.items() if found is outcome]


def collect(
    course: Course,
    name: str,
    source: Path | None = None,
    sheet: Path | None = None,
    wanted: Callable[[str], bool] = bool,
    force: bool = False,
    for_groups: bool = False,
) -> Collection:
    """From a zip or a folder, or else from the exchange. `wanted` is asked of a platform's key."""
    if sheet and not source:
        raise Refusal("--worksheet goes with Moodle's zip: set16 collect NAME ZIP --worksheet FILE")
    with working_on(course, name) as (store, outputs), _delivery(store, source) as delivery:
        recogniser = Recogniser(course, name)
        if source and not force:
            _refuse_if_anothers(source, delivery, recogniser)
        if sheet:
            worksheet.add_to(delivery, classlist.read(sheet))
        delivery.attempts = [item for item in delivery.attempts if wanted(item.person.key)]
        collection = Collection(delivery.platform, delivery.unplaced)
        work = _place(store, delivery, collection, for_groups)
        _take_in(store, outputs, work, collection, recogniser, force)
        return collection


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
        made_up = people.provisional(course)
        delivery = downloads.sort_out(entries, name, students, not source.is_dir(), made_up)
        if not delivery.attempts:
            example = f" {delivery.unplaced[0]}." if delivery.unplaced else ""
            raise Refusal(
                f"{source} holds no work that can be placed. "
                f"Name each notebook or folder for its student.{example}"
            )
        yield delivery


def _refuse_if_anothers(source: Path, delivery: Delivery, recogniser: Recogniser) -> None:
    found: Counter[str | None] = Counter()
    for attempt in delivery.attempts[:: max(1, len(delivery.attempts) // SAMPLE)]:
        with contextlib.suppress(Ungradable):
            files = read_entries(attempt.entries, recogniser.course.limits)
            found[recogniser.assignment_of(files)] += 1
    del found[None]
    if 2 * found[recogniser.name] < found.total():
        del found[recogniser.name]
        ((other, _),) = found.most_common(1)
        advice = "" if other == UNKNOWN else f" Did you mean `set16 collect {other}`?"
        raise Refusal(
            f"{source} holds work on {other}, and not on {recogniser.name}, so nothing was "
            f"collected.{advice} To take it all the same, add --force."
        )


def _place(
    store: Store, delivery: Delivery, collection: Collection, for_groups: bool
) -> list[Work]:
    """Each student with their attempts. Afterwards all are noted as arriving."""
    by_key: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in sorted(delivery.attempts, key=lambda attempt: attempt.receipt.order):
        by_key[attempt.receipt.key].append(attempt)
    sharing = Sharing(store.book, store.name, collection.unplaced)
    if for_groups and not sharing.groups:
        raise Refusal("There are no groups. Import a roster that has a column called group.")
    own = sharing.set_aside_groups(list(by_key.values()))

    owners, work = Owners(store.book, store.name), []
    found = owners.settle([attempts[-1].person for attempts in own])
    for owner, attempts in zip(found, own, strict=True):
        for attempt in attempts:
            person = (
                None
                if attempt.person.key == owner.student and not owner.made_up
                else attempt.person
            )
            receipt = replace(attempt.receipt, guessed=owner.guessed, made_up=owner.made_up)
            attempt.receipt = replace(receipt, person=person)
        work.append((owner.student, attempts))
    work = sharing.share_out(work, for_groups)

    kept = register.load(store.course, store.name)
    for student, attempts in work:
        kept.arriving.setdefault(student, attempts[-1].receipt)
    register.save(store.course, store.name, kept)
    owners.enrol()
    if roster := owners.students.keys() - owners.provisional:
        collection.strangers = [owner.student for owner in found if owner.student not in roster]
    collection.namesakes, collection.moves = owners.namesakes, owners.moves | sharing.moves
    return work


def _take_in(
    store: Store,
    outputs: Outputs,
    work: list[Work],
    collection: Collection,
    recogniser: Recogniser,
    force: bool,
) -> None:
    deadlines = Deadlines(store.book, store.name)
    ours = (None, store.name)
    intake = Intake(deadlines, outputs, lambda files: recogniser.assignment_of(files) not in ours)
    try:
        for student, attempts in work:
            outcome = intake.take(student, attempts, force)
            if group := attempts[-1].receipt.group:
                collection.groups.setdefault(group, []).append(student)
            if student not in collection.outcomes or not outcome.counts:
                collection.outcomes[student] = outcome
    finally:
        if intake.has_changed:
            deadlines.register.last_collect = intake.before
        register.save(store.course, store.name, deadlines.register)

    for grade in publish(store, outputs):
        _note(collection, grade, deadlines)
    missing = set(collection.missing) - set(deadlines.register.chosen)
    for members in groups.members_by_group(store.book).values():
        if not missing.issuperset(members):
            collection.left_out += missing.intersection(members)


def _note(collection: Collection, grade: Grade, deadlines: Deadlines) -> None:
    student, lateness = grade.student.id, grade.lateness
    if grade.status is Status.MISSING:
        collection.missing.append(student)
    receipt = deadlines.register.receipts.get(student)
    if receipt is None or student not in collection.outcomes:
        return
    collection.grades.append(grade)
    if lateness.is_late:
        collection.late.append(student)
    if receipt.problem:
        collection.problems[student] = receipt.problem
    elif lateness.most and not lateness.is_late:
        collection.problems[student] = lateness.doubt
    elif deadlines.due and not lateness.handed_in:
        collection.untimed.append(student)
