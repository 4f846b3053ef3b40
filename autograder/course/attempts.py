"""Decides which of a student's attempts counts, as they arrive."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from autograder.archives import Entry
from autograder.course import times
from autograder.course.deadlines import TIMED_APART, Deadlines, read_timestamp
from autograder.course.names import Person
from autograder.course.outputs import Outputs
from autograder.course.register import Before, Receipt
from autograder.course.shelf import Shelf, identity, read_entries
from autograder.disk import Files, holds
from autograder.errors import Ungradable
from autograder.notebook.submission import TIMESTAMP


@dataclass
class Attempt:
    """One handing in, as it arrives."""

    person: Person
    receipt: Receipt
    entries: dict[str, Entry] = field(default_factory=dict)  # by the names that they are to have
    timestamp: str = ""
    members: Sequence[str] = ()  # the ids of those for whom it is, if it is a group's


class Collected(enum.Enum):
    """What became of a student's work. With the last three, what was there still counts."""

    NEW = enum.auto()
    REPLACED = enum.auto()
    UNCHANGED = enum.auto()
    OUTDATED = enum.auto()  # submitted/ already has a later attempt
    NOT_CHOSEN = enum.auto()  # The instructor has chosen another.
    NOT_OWN = enum.auto()  # It is a group's, and the student has other work.

    @property
    def counts(self) -> bool:
        return self in (Collected.NEW, Collected.REPLACED, Collected.UNCHANGED)


class Intake:
    """Takes in one download. The caller saves the register afterwards."""

    def __init__(
        self, deadlines: Deadlines, outputs: Outputs, is_anothers: Callable[[Files], bool]
    ) -> None:
        self.before: dict[str, Before] = {}
        self.has_changed = False
        self._known = {(item.group, item.digest) for item in deadlines.register.receipts.values()}
        self._course = deadlines.course
        self._deadlines = deadlines
        self._outputs = outputs
        self._is_anothers = is_anothers

    def take(self, student: str, attempts: Sequence[Attempt], force: bool = False) -> Collected:
        """`attempts` are in the order of their handing in."""
        register = self._deadlines.register
        shelf = Shelf(self._course, self._deadlines.name, student, register)
        in_time = self._in_time(student, attempts)
        chosen = (in_time or attempts)[-1]
        files, receipt = self._read(chosen)
        before, attempts_before = shelf.receipt, len(register.earlier.get(student, ()))
        is_apart = before and before.platform == receipt.platform == TIMED_APART
        if (
            before
            and is_apart
            and before.clock == receipt.clock
            and before.digest != receipt.digest
        ):
            # Other files at the same time: the worksheet is older than the zip.
            files, receipt = self._read(replace(chosen, receipt=replace(chosen.receipt, clock="")))
        outcome = self._outcome(shelf, chosen, receipt, force, is_preferred=bool(in_time))
        if outcome is Collected.UNCHANGED:
            register.receipts[student] = self._renewed(shelf, files, receipt, force)
            if before and before != register.receipts[student]:
                self.before.setdefault(student, Before(receipt=before))
        elif outcome.counts:
            self.before.setdefault(student, Before(shelf.put(files, receipt)))
            register.chosen = [other for other in register.chosen if other != student]
        for other in attempts:
            if other is not chosen:
                shelf.keep(*self._read(other))
        if not outcome.counts:
            shelf.keep(files, receipt)
        has_more = len(register.earlier.get(student, ())) > attempts_before
        self.has_changed |= has_more or student in self.before
        register.arriving.pop(student, None)
        return outcome

    def _outcome(
        self, shelf: Shelf, attempt: Attempt, receipt: Receipt, force: bool, is_preferred: bool
    ) -> Collected:
        before, is_chosen = shelf.receipt, shelf.student in shelf.register.chosen and not force
        if not shelf.folder.exists():
            is_withdrawn = is_chosen and shelf.has_kept(receipt.digest)
            return Collected.NOT_CHOSEN if is_withdrawn else Collected.NEW
        is_older = not (force or is_preferred) and self._is_older(shelf, attempt)
        # The receipt says what was collected, since the instructor may have mended a file.
        if receipt.digest == (before.digest if before else shelf.folder_digest()):
            return Collected.OUTDATED if is_older else Collected.UNCHANGED
        if is_chosen:
            return Collected.NOT_CHOSEN
        if receipt.group and not (before and before.has_same_source(receipt)):
            # Another group's work gives way only to new work, and not to a new roster alone.
            is_new = (receipt.group, receipt.digest) not in self._known
            if not (before and before.group and is_new) or shelf.student in self.before:
                return Collected.NOT_OWN
        if is_older and not self._is_anothers(shelf.files() or {}):
            return Collected.OUTDATED
        return Collected.REPLACED

    def _in_time(self, student: str, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Those that are preferred to later ones, if the course asks for that."""
        due = self._deadlines.due_for(student)
        if not (due and self._course.setting("ExchangeCollect", "before_duedate", False)):
            return []
        return [
            item for item in attempts if self._deadlines.is_in_time(self._time(item) or due, due)
        ]

    def _renewed(self, shelf: Shelf, files: Files, receipt: Receipt, force: bool) -> Receipt:
        """The same work again may come with more said about it, or with less."""
        before = shelf.receipt or Receipt("", "")
        receipt = replace(receipt, number=before.number, group=receipt.group or before.group)
        if before.order == receipt.order and not (before.late or force):
            receipt = replace(receipt, late=False)  # This download is from before an extension.
        if (before.stamp or before.clock) and not (receipt.stamp or receipt.clock):
            known = {name: getattr(before, name) for name in ("stamp", "clock", "due", "is_draft")}
            return replace(receipt, **known, person=before.person or receipt.person)
        if receipt.stamp == before.stamp:
            return replace(receipt, written=before.written or receipt.written)
        if receipt.stamp:
            path = shelf.folder / TIMESTAMP
            self._outputs.write(path, files[TIMESTAMP], is_ours=holds(path, before.stamp.encode()))
        return receipt

    def _time(self, attempt: Attempt) -> datetime | None:
        try:
            return times.read(attempt.timestamp or attempt.receipt.clock, self._deadlines.zone)
        except ValueError:
            return None

    def _is_older(self, shelf: Shelf, attempt: Attempt) -> bool:
        before, receipt = shelf.receipt, attempt.receipt
        if before and before.group and not before.has_same_source(receipt):
            return False  # A member's own work counts before their group's.
        if before and before.platform == receipt.platform and before.order:
            return receipt.order < before.order
        try:
            current = read_timestamp(self._course, shelf.student, self._deadlines.name)
        except ValueError:
            return False
        time = self._time(attempt)
        return bool(current and time and time < current)

    def _read(self, attempt: Attempt) -> tuple[Files, Receipt]:
        files, receipt = {}, attempt.receipt
        try:
            for path, content in read_entries(attempt.entries, self._course.limits).items():
                # A folder of this name would otherwise take the place of the time.
                files[f"_{path}" if path.startswith(f"{TIMESTAMP}/") else path] = content
        except Ungradable as error:
            receipt = replace(receipt, problem=str(error))
        if attempt.timestamp:
            files[TIMESTAMP] = attempt.timestamp.encode()
        elif time := self._time(attempt):
            files[TIMESTAMP] = f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
        stamp = files.get(TIMESTAMP, b"")[:200].decode(errors="replace")
        return files, replace(receipt, digest=identity(files), stamp=stamp)
