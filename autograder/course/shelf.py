"""One student's attempts at one assignment, on disk.

The one that counts is in the folder that is graded, and the others in STUDENT/.attempts/. Each
keeps its number as it moves between them.
"""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from autograder import archives
from autograder.archives import Entry
from autograder.course.people import ATTEMPTS
from autograder.course.register import Receipt, Register
from autograder.disk import Files, digest
from autograder.errors import Ungradable
from autograder.limits import MB, Limits
from autograder.notebook.submission import TIMESTAMP
from autograder.settings import Course


@dataclass(frozen=True)
class Kept:
    number: int
    folder: Path
    receipt: Receipt | None  # None for work that was put there by hand
    counts: bool = False


def read_entries(entries: dict[str, Entry], limits: Limits) -> Files:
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


def identity(files: Files) -> str:
    return digest({name: content for name, content in files.items() if name != TIMESTAMP})


class Shelf:
    """The caller saves the register afterwards."""

    def __init__(self, course: Course, name: str, student: str, register: Register) -> None:
        self.course = course
        self.student = student
        self.register = register
        self.folder = course.submitted(student, name)
        self._archive = course.submitted(student, ATTEMPTS) / name

    @property
    def receipt(self) -> Receipt | None:
        return self.register.receipts.get(self.student)

    def files(self) -> Files | None:
        """Those that count, if they can be read."""
        entries = {entry.path: entry for entry in archives.walk(self.folder)}
        try:
            return read_entries(entries, self.course.limits)
        except Ungradable:
            return None

    def folder_digest(self) -> str:
        files = self.files()
        return "unread" if files is None else identity(files)

    def _archived(self) -> list[Kept]:
        earlier, found = self.register.earlier.get(self.student, []), []
        for folder in self._archive.glob("[0-9]*-*"):
            number, _, start = folder.name.partition("-")
            fitting = [item for item in earlier if item.digest.startswith(start)]
            fitting += [item for item in earlier if item.number == int(number)]
            found.append(Kept(int(number), folder, fitting[-1] if fitting else None))
        return found

    def attempts(self) -> list[Kept]:
        found = self._archived()
        if self.folder.exists():
            number = self.receipt.number if self.receipt else 0
            if not number or any(item.number == number for item in found):
                number = max((item.number for item in found), default=0) + 1
            found.append(Kept(number, self.folder, self.receipt, counts=True))
        return sorted(found, key=lambda item: item.number)

    def has_kept(self, work: str) -> bool:
        return any(self._archive.glob(f"*-{work[:12]}"))

    def keep(self, files: Files, receipt: Receipt) -> None:
        """Files an attempt that does not count, unless it is here already."""
        current = self.receipt
        is_current = current and (current.digest, current.stamp) == (receipt.digest, receipt.stamp)
        if files and not is_current and not self.has_kept(receipt.digest):
            numbers = [item.number for item in self._archived()]
            number = max([*numbers, current.number if current else 0]) + 1
            os.renames(self._draft(files), self._archive / f"{number}-{receipt.digest[:12]}")
            self._note_earlier(replace(receipt, number=number))

    def put(self, files: Files, receipt: Receipt) -> int:
        """Makes these files the ones that count. Returns the number of those that did, or 0."""
        draft = self._draft(files)
        number = self.withdraw()
        draft.rename(self.folder)
        self.register.receipts[self.student] = receipt
        return number

    def withdraw(self) -> int:
        """Moves the attempt that counts among the others. Returns its number, or 0."""
        if not self.folder.exists():
            return 0
        (current,) = (item for item in self.attempts() if item.counts)
        self._archive.mkdir(parents=True, exist_ok=True)
        self.folder.rename(self._archive / f"{current.number}-{self.folder_digest()[:12]}")
        if receipt := self.register.receipts.pop(self.student, None):
            self._note_earlier(replace(receipt, number=current.number))
        return current.number

    def restore(self, kept: Kept) -> None:
        if kept.counts:
            return
        self.withdraw()
        kept.folder.rename(self.folder)
        receipt = kept.receipt or Receipt("", "", digest=self.folder_digest())
        self.register.receipts[self.student] = replace(receipt, number=kept.number)

    def _note_earlier(self, receipt: Receipt) -> None:
        earlier = self.register.earlier.setdefault(self.student, [])
        if receipt not in earlier:
            earlier.append(receipt)

    def _draft(self, files: Files) -> Path:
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
        return draft
