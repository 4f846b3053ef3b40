"""Opens a download, finds which platform made it, and tells whose work each file is."""

import contextlib
import re
import zipfile
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from autograder import archives
from autograder.archives import Entry
from autograder.course.attempts import Attempt
from autograder.course.gradebook import Student
from autograder.course.register import Receipt
from autograder.errors import Refusal
from autograder.limits import MB
from autograder.lms import plain
from autograder.lms.blackboard import BLACKBOARD
from autograder.lms.canvas import ANONYMOUS_CANVAS, CANVAS
from autograder.lms.moodle import MOODLE
from autograder.lms.platform import Delivery, Platform, Reading
from autograder.notebook.choose import NOTEBOOK
from autograder.notebook.submission import SECRET, TIMESTAMP

PLATFORMS = (BLACKBOARD, MOODLE, ANONYMOUS_CANVAS, CANVAS)  # the most particular first
MOST_FILES, MOST_BYTES = 200_000, 10_000 * MB  # in one download


def _within_limits(source: Path, found: Iterable[Entry]) -> list[Entry]:
    entries, size = [], 0
    for entry in found:
        entries.append(entry)
        size += entry.size
        if len(entries) > MOST_FILES or size > MOST_BYTES:
            raise Refusal(
                f"{source} is past the limit of {MOST_FILES:,} files "
                f"or {MOST_BYTES // MB:,} MB unpacked."
            )
    return sorted(entries, key=lambda entry: entry.path)


@contextlib.contextmanager
def opened(source: Path) -> Iterator[list[Entry]]:
    """What a zip or folder holds. The entries can be read until the block ends."""
    if source.is_dir():
        yield _within_limits(source, archives.walk(source))
        return
    try:
        archive = archives.open_zip(source)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refusal(
            f"{source} is not a folder or a whole zip. If it was cut short, get it again."
        ) from None
    with archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise Refusal(f"{source} has a password. Unpack it, and collect the folder.")
        yield _within_limits(source, archives.members(archive))


def _file_name(file: str, name: str, taken: Container[str]) -> str:
    """Canvas adds -1 to a name that the student has used before, which would break an import."""
    unnumbered = re.sub(rf"(?:(?<=^{re.escape(name)})-\d+(?=\.ipynb$)|-\d+(?=\.py$))", "", file)
    if unnumbered not in taken:
        file = unnumbered
    while file in taken or file in (TIMESTAMP, SECRET):  # A student does not get to set the time.
        file = f"_{file}"
    return file


def _attempts(platform: Platform, readings: dict[Entry, Reading], name: str) -> list[Attempt]:
    attempts: dict[tuple[str, str], Attempt] = {}
    # The latest file comes first, so that it keeps its name.
    for entry in sorted(readings, key=lambda entry: readings[entry].order, reverse=True):
        found = readings[entry]
        if (found.key, found.clock) not in attempts:
            receipt = Receipt(platform.name, found.key, found.name, found.reply, found.order)
            receipt = replace(receipt, clock=found.clock, late=found.late)
            attempts[found.key, found.clock] = Attempt(platform.person(found), receipt)
        files = attempts[found.key, found.clock].entries
        files[_file_name(found.file, name, files)] = entry
    return list(attempts.values())


def _from_platform(
    platform: Platform, entries: list[Entry], name: str, students: Mapping[str, Student]
) -> Delivery | None:
    """None unless it names at least as many files as there are notebooks that it does not."""
    readings, others = {}, []
    for entry in entries:
        if found := platform.readings(entry.path):
            readings[entry] = found
        else:
            others.append(entry.path)
    if not readings or len(readings) < len(list(filter(NOTEBOOK.search, others))):
        return None
    attempts = _attempts(platform, platform.settle(readings, name, students), name)
    unplaced = [f"{path}: {platform.name} does not name files so" for path in others]
    return Delivery(platform.name, attempts, unplaced)


def sort_out(
    entries: list[Entry], name: str, students: Mapping[str, Student], zipped: bool
) -> Delivery:
    usable = [entry for entry in entries if not entry.refused]
    deliveries = (_from_platform(platform, usable, name, students) for platform in PLATFORMS)
    delivery = next(filter(None, deliveries), None)
    if delivery is None:
        delivery = plain.sort_out(usable, name, students, zipped)
    delivery.unplaced += [f"{entry.path}: {entry.refused}" for entry in entries if entry.refused]
    return delivery


def reply_prefix(receipt: Receipt | None) -> str:
    """How the name of a feedback file must begin for a platform to take it. Empty if none will."""
    for platform in PLATFORMS:
        if receipt and receipt.platform == platform.name and platform.takes_feedback:
            return receipt.reply
    return ""
