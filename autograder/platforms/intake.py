"""Puts work that has arrived, by any route, into submitted/. Nothing that was there is lost."""

import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from autograder.course import Course, write
from autograder.errors import Ungradable
from autograder.notebooks.files import RECEIPTS, Files, digest
from autograder.platforms import sources
from autograder.records import moments, people, register
from autograder.records.deadlines import Deadlines, handed_in
from autograder.records.gradebook import Gradebook, Student
from autograder.records.people import Person
from autograder.records.register import Receipt

TIMESTAMP = RECEIPTS[0]


@dataclass
class Arrival:
    """One attempt by one student."""

    person: Person
    receipt: Receipt
    items: dict[str, sources.Item] = field(default_factory=dict)
    timestamp: str = ""


@dataclass
class Delivery:
    platform: str
    arrivals: list[Arrival] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)  # each with its cause


@dataclass
class Taken:
    """Students' ids, by what became of their work."""

    platform: str
    unplaced: list[str]  # files, each with its cause
    new: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # submitted/ already has a later attempt
    strangers: list[str] = field(default_factory=list)  # not on the roster, if there is one
    namesakes: list[str] = field(default_factory=list)  # who could be more than one student
    missing: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    untimed: list[str] = field(default_factory=list)  # There is a due date, but no time to hold against it.
    problems: dict[str, str] = field(default_factory=dict)


def take_in(course: Course, book: Gradebook, name: str, delivery: Delivery) -> Taken:
    """The caller holds the course's lock."""
    attempts: dict[str, list[Arrival]] = defaultdict(list)
    for arrival in sorted(delivery.arrivals, key=lambda arrival: arrival.receipt.order):
        attempts[arrival.receipt.key].append(arrival)
    taken = Taken(delivery.platform, delivery.unplaced)
    owners = _owners(course, book, name, [each[-1].person for each in attempts.values()], taken)
    shelf = _Shelf(course, Deadlines(course, book, name), taken)
    try:
        for (student, made_up), each in zip(owners, attempts.values(), strict=True):
            shelf.place(student, each, made_up)
    finally:
        register.save(course, name, shelf.deadlines.register)
    taken.missing = sorted(book.students().keys() - set(course.students(name)))
    return taken


def _owners(course: Course, book: Gradebook, name: str, found: list[Person], taken: Taken) -> list[tuple[str, bool]]:
    """Each person's id, and whether it is made up. All of them are in the gradebook afterwards."""
    students, provisional = people.everyone(course, book), people.provisional(course)
    roster = {key: student for key, student in students.items() if key not in provisional}
    known = people.identify(found, students, register.load(course, name).receipts)
    # More may be known now than when an id was made up: there is a roster, or Moodle's worksheet.
    settled = set(known.values())
    doubtful = [place for place in range(len(found)) if place not in known or known[place] in provisional]
    free = {key: student for key, student in roster.items() if key not in settled}
    better = {doubtful[at]: key for at, key in people.identify([found[place] for place in doubtful], free).items()}
    people.reassign(course, book, {known[place]: key for place, key in better.items() if place in known}, [name])
    known |= better

    names = [student.name for student in students.values()]
    names += [person.name for place, person in enumerate(found) if place not in known]
    bearers = Counter(" ".join(people.words(each)) for each in names)
    used, owners = {key.casefold() for key in students}, []
    with book.transaction():
        for place, person in enumerate(found):
            key, made_up = known.get(place, ""), known.get(place) in provisional
            if not key:
                spelled = people.words(person.name)
                given = next(filter(None, (*person.ids, person.lms_id, person.email)), "")
                key = people.safe_id(given or "-".join(spelled) or person.key)
                if shared := bool(spelled) and not given and bearers[" ".join(spelled)] > 1:
                    key = f"{key}-{people.safe_id(person.key)}"
                while key.casefold() in used:
                    key += "_"
                used.add(key.casefold())
                made_up = key not in person.ids or key == person.name
                taken.namesakes += [key] if shared else []
            taken.strangers += [key] if roster and key not in roster else []
            people.enrol(book, students.get(key, Student(key)), person, overwrite=False)
            owners.append((key, made_up))
    return owners


class _Shelf:
    """Keeps one attempt in the folder that is graded, and the others in submitted/STUDENT/.attempts/."""

    def __init__(self, course: Course, deadlines: Deadlines, taken: Taken) -> None:
        self.course, self.name, self.limits = course, deadlines.name, course.limits
        self.deadlines, self.taken = deadlines, taken
        self.before_due = course.setting("ExchangeCollect", "before_duedate", False)

    def place(self, student: str, attempts: list[Arrival], made_up: bool) -> None:
        due = self.deadlines.due_for(student)
        in_time = [each for each in attempts if self.before_due and due and (self._time(each) or due) <= due]
        chosen = (in_time or attempts)[-1]
        files, receipt = self._open(chosen)
        folder, receipts = self.course.submitted(student, self.name), self.deadlines.register.receipts
        before = receipts.get(student) if folder.exists() else None
        if folder.exists() and not in_time and self._is_older(student, chosen, before):
            self._set_aside(student, files)
            self.taken.outdated.append(student)
        else:
            # The receipt, and not the folder, says what was collected: the instructor may have mended a file since.
            if not folder.exists() or receipt.digest != (before.digest if before else self._digest(folder)):
                (self.taken.replaced if folder.exists() else self.taken.new).append(student)
                self._put(student, files, folder)
            else:
                self.taken.unchanged.append(student)
                if before and not (receipt.stamp or receipt.clock):
                    receipt = replace(receipt, stamp=before.stamp, clock=before.clock)
                elif receipt.stamp and receipt.stamp != (before and before.stamp):
                    write(folder / TIMESTAMP, files[TIMESTAMP])
            receipts[student] = replace(receipt, made_up=made_up)
            self._note(student, receipt, due)
        for other in attempts:
            if other is not chosen:
                self._set_aside(student, self._open(other)[0])

    def _note(self, student: str, receipt: Receipt, due: datetime | None) -> None:
        moment = None
        try:
            moment = self.deadlines.time_of(student)
        except ValueError as error:
            self.taken.problems |= {student: str(error)} if due else {}
        self.taken.problems |= {student: receipt.problem} if receipt.problem else {}
        self.taken.late += [student] if (moment > due if moment and due else receipt.late) else []
        self.taken.untimed += [student] if due and not moment and student not in self.taken.problems else []

    def _time(self, arrival: Arrival) -> datetime | None:
        try:
            return moments.read(arrival.timestamp or arrival.receipt.clock, self.deadlines.zone)
        except ValueError:
            return None

    def _is_older(self, student: str, arrival: Arrival, before: Receipt | None) -> bool:
        if before and before.platform == arrival.receipt.platform and before.order:
            return arrival.receipt.order < before.order
        try:
            ours, theirs = handed_in(self.course, student, self.name), self._time(arrival)
        except ValueError:
            return False
        return bool(ours and theirs and theirs < ours)

    def _open(self, arrival: Arrival) -> tuple[Files, Receipt]:
        try:
            files, problem = sources.read(arrival.items, self.limits), arrival.receipt.problem
        except Ungradable as error:
            files, problem = {}, str(error)
        # A folder of this name would otherwise take the place of the time.
        files = {"_" * path.startswith(f"{TIMESTAMP}/") + path: content for path, content in files.items()}
        if arrival.timestamp:
            files[TIMESTAMP] = arrival.timestamp.encode()
        elif moment := self._time(arrival):
            files[TIMESTAMP] = f"{moment:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
        return files, replace(arrival.receipt, digest=_identity(files), stamp=_stamp(files), problem=problem)

    def _digest(self, folder: Path) -> str:
        try:
            return _identity(sources.read({item.path: item for item in sources.walk(folder)}, self.limits))
        except Ungradable:
            return "unread"

    def _attempts(self, student: str) -> Path:
        return self.course.submitted(student, f".attempts/{self.name}")

    def _next_attempt(self, student: str, identity: str) -> Path:
        folder = self._attempts(student)
        folder.mkdir(parents=True, exist_ok=True)
        numbers = [int(path.name.partition("-")[0]) for path in folder.glob("[0-9]*-*")]
        return folder / f"{max(numbers, default=0) + 1}-{identity[:12]}"

    def _set_aside(self, student: str, files: Files) -> None:
        identity, current = _identity(files), self.deadlines.register.receipts.get(student)
        is_current = current and (current.digest, current.stamp) == (identity, _stamp(files))
        if files and not is_current and not any(self._attempts(student).glob(f"*-{identity[:12]}")):
            self._put(student, files, self._next_attempt(student, identity))

    def _put(self, student: str, files: Files, folder: Path) -> None:
        """Nobody sees a folder that is half written."""
        draft = self.course.submitted(student, f".{self.name}.part")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        folders = {str(parent) for path in files for parent in Path(path).parents}
        for path, content in files.items():
            target = draft / (f"{path}~" if path in folders else path)  # A zip may use one name for both.
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        if folder.exists():
            folder.rename(self._next_attempt(student, self._digest(folder)))
        draft.rename(folder)


def _stamp(files: Files) -> str:
    return files.get(TIMESTAMP, b"")[:200].decode(errors="replace")


def _identity(files: Files) -> str:
    return digest({name: content for name, content in files.items() if name != TIMESTAMP})
