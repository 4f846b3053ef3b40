"""Keeps one attempt in the folder that is graded, and the others in STUDENT/.attempts/."""

import enum
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from autograder import archives
from autograder.archives import Entry
from autograder.course import times
from autograder.course.deadlines import Deadlines, read_timestamp
from autograder.course.identity import Person
from autograder.course.outputs import Outputs
from autograder.course.people import ATTEMPTS
from autograder.course.register import Receipt
from autograder.disk import Files, digest, holds
from autograder.errors import Ungradable
from autograder.limits import MB, Limits
from autograder.notebook.submission import TIMESTAMP


@dataclass
class Attempt:
    """One handing in by one student, as it arrives."""

    person: Person
    receipt: Receipt
    entries: dict[str, Entry] = field(default_factory=dict)  # by the names that they are to have
    timestamp: str = ""


class Collected(enum.Enum):
    """What became of a student's work."""

    NEW = enum.auto()
    REPLACED = enum.auto()
    UNCHANGED = enum.auto()
    OUTDATED = enum.auto()  # submitted/ already has a later attempt


def read_entries(entries: Mapping[str, Entry], limits: Limits) -> Files:
    outcome = "and were not collected. A higher limit takes effect at the next collect."
    if sum(entry.size for entry in entries.values()) > limits.submission_mb * MB:
        raise Ungradable(f"The files hold more than {limits.submission_mb:g} MB, {outcome}")
    if len(entries) > limits.files:
        raise Ungradable(f"The files are more than {limits.files:g}, {outcome}")
    files = {}
    for name, entry in entries.items():
        try:
            files[name] = entry.read()
        except archives.READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise Ungradable(f"{name} could not be read: {cause}.") from None
    return files


def _stamp(files: Files) -> str:
    return files.get(TIMESTAMP, b"")[:200].decode(errors="replace")


def _identity(files: Files) -> str:
    return digest({name: content for name, content in files.items() if name != TIMESTAMP})


class Attempts:
    """One student's attempts at one assignment. The caller saves the register afterwards."""

    def __init__(self, deadlines: Deadlines, student: str, outputs: Outputs) -> None:
        self.course = deadlines.course
        self.deadlines = deadlines
        self.student = student
        self.outputs = outputs
        self.receipts = deadlines.register.receipts
        self.earlier = deadlines.register.earlier
        self.arriving = deadlines.register.arriving
        self.folder = self.course.submitted(student, deadlines.name)
        self.archive = self.course.submitted(student, ATTEMPTS) / deadlines.name

    def take(self, attempts: Sequence[Attempt]) -> Collected:
        """`attempts` are in the order of their handing in."""
        in_time = self._in_time(attempts)
        chosen = (in_time or attempts)[-1]
        files, receipt = self._read(chosen)
        before = self.receipts.get(self.student)
        if not self.folder.exists():
            outcome = Collected.NEW
            self._put(files, self.folder)
        elif not in_time and self._is_older(chosen, before):
            outcome = Collected.OUTDATED
            self._keep(files, receipt)
        # The receipt says what was collected, since the instructor may have mended a file.
        elif receipt.digest != (before.digest if before else self._folder_digest()):
            outcome = Collected.REPLACED
            if before:
                self._note_earlier(before)
            self._put(files, self.folder)
        else:
            outcome = Collected.UNCHANGED
            receipt = self._update_time(files, receipt, before)

        if outcome is not Collected.OUTDATED:
            made_up = self.arriving[self.student].made_up
            self.receipts[self.student] = replace(receipt, made_up=made_up)
        for other in attempts:
            if other is not chosen:
                self._keep(*self._read(other))
        del self.arriving[self.student]
        return outcome

    def _in_time(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Those that are preferred to later ones, if the course asks for that."""
        due = self.deadlines.due_for(self.student)
        if not (due and self.course.setting("ExchangeCollect", "before_duedate", False)):
            return []
        return [
            item for item in attempts if self.deadlines.is_in_time(self._time(item) or due, due)
        ]

    def _update_time(self, files: Files, receipt: Receipt, before: Receipt | None) -> Receipt:
        if before and not (receipt.stamp or receipt.clock):
            return replace(receipt, stamp=before.stamp, clock=before.clock)
        earlier_stamp = before.stamp if before else ""
        if receipt.stamp and receipt.stamp != earlier_stamp:
            path = self.folder / TIMESTAMP
            self.outputs.write(path, files[TIMESTAMP], is_ours=holds(path, earlier_stamp.encode()))
        return receipt

    def _time(self, attempt: Attempt) -> datetime | None:
        try:
            return times.read(attempt.timestamp or attempt.receipt.clock, self.deadlines.zone)
        except ValueError:
            return None

    def _is_older(self, attempt: Attempt, before: Receipt | None) -> bool:
        if before and before.platform == attempt.receipt.platform and before.order:
            return attempt.receipt.order < before.order
        try:
            current = read_timestamp(self.course, self.student, self.deadlines.name)
        except ValueError:
            return False
        time = self._time(attempt)
        return bool(current and time and time < current)

    def _read(self, attempt: Attempt) -> tuple[Files, Receipt]:
        files, receipt = {}, attempt.receipt
        try:
            for path, content in read_entries(attempt.entries, self.course.limits).items():
                # A folder of this name would otherwise take the place of the time.
                files[f"_{path}" if path.startswith(f"{TIMESTAMP}/") else path] = content
        except Ungradable as error:
            receipt = replace(receipt, problem=str(error))
        if attempt.timestamp:
            files[TIMESTAMP] = attempt.timestamp.encode()
        elif time := self._time(attempt):
            files[TIMESTAMP] = f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
        return files, replace(receipt, digest=_identity(files), stamp=_stamp(files))

    def _folder_digest(self) -> str:
        entries = {entry.path: entry for entry in archives.walk(self.folder)}
        try:
            return _identity(read_entries(entries, self.course.limits))
        except Ungradable:
            return "unread"

    def _next_place(self, identity: str) -> Path:
        self.archive.mkdir(parents=True, exist_ok=True)
        numbers = [int(path.name.partition("-")[0]) for path in self.archive.glob("[0-9]*-*")]
        return self.archive / f"{max(numbers, default=0) + 1}-{identity[:12]}"

    def _note_earlier(self, receipt: Receipt) -> None:
        earlier = self.earlier.setdefault(self.student, [])
        if receipt not in earlier:
            earlier.append(receipt)

    def _keep(self, files: Files, receipt: Receipt) -> None:
        """Files an attempt that does not count, unless it is here already."""
        identity, current = _identity(files), self.receipts.get(self.student)
        is_current = current and (current.digest, current.stamp) == (identity, _stamp(files))
        if files and not is_current and not any(self.archive.glob(f"*-{identity[:12]}")):
            self._put(files, self._next_place(identity))
            self._note_earlier(receipt)

    def _put(self, files: Files, folder: Path) -> None:
        """Nobody sees a folder that is half written."""
        draft = self.folder.with_name(f".{self.folder.name}.part")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        folders = {str(parent) for path in files for parent in Path(path).parents}
        for path, content in files.items():
            if path in folders:  # A zip may use one name for both.
                path += "~"
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        if folder.exists():
            folder.rename(self._next_place(self._folder_digest()))
        draft.rename(folder)
