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
from autograder.lms.brightspace import BRIGHTSPACE
from autograder.lms.canvas import ANONYMOUS_CANVAS, CANVAS
from autograder.lms.moodle import MOODLE
from autograder.lms.platform import Delivery, Platform, Reading
from autograder.notebook.choose import NOTEBOOK
from autograder.notebook.submission import SECRET, TIMESTAMP

PLATFORMS = (BRIGHTSPACE, BLACKBOARD, MOODLE, ANONYMOUS_CANVAS, CANVAS)  # the most particular first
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


def _is_work(file: str) -> bool:
    return bool(NOTEBOOK.search(file)) or file.lower().endswith(".zip")


def _attempts(platform: Platform, readings: dict[Entry, Reading], name: str) -> list[Attempt]:
    attempts: dict[tuple[str, str], Attempt] = {}
    # The latest file comes first, so that it keeps its name.
    for entry in sorted(readings, key=lambda entry: readings[entry].order, reverse=True):
        found = readings[entry]
        if (found.key, found.clock) not in attempts:
            receipt = Receipt(platform.name, found.key, found.name, found.reply, found.order)
            receipt = replace(receipt, clock=found.clock, late=found.late, upload=found.file)
            attempts[found.key, found.clock] = Attempt(platform.person(found), receipt)
        attempt = attempts[found.key, found.clock]
        attempt.entries[_file_name(found.file, name, attempt.entries)] = entry
        if _is_work(found.file) and not _is_work(attempt.receipt.upload):
            attempt.receipt = replace(attempt.receipt, reply=found.reply, upload=found.file)

    latest: dict[str, Attempt] = {}
    for attempt in reversed(attempts.values()):
        earlier = latest.get(attempt.receipt.key)
        if earlier and platform.adds_files_to_attempts and not _is_work(attempt.receipt.upload):
            attempt.entries = earlier.entries | attempt.entries
        latest[attempt.receipt.key] = attempt
    return list(attempts.values())


def _wrappers(entry: Entry, reading: Reading) -> list[str]:
    """The folders that lie around the platform's own part of a path."""
    return entry.path[: reading.start].split("/")[:-1]


def _readings(
    platform: Platform, entries: list[Entry], students: Mapping[str, Student]
) -> dict[Entry, list[Reading]]:
    readings = {}
    for entry in entries:
        found = platform.readings(entry.path)
        if not found or any(folder in students for folder in _wrappers(entry, found[0])):
            continue  # Inside a student's own folder, every name is the student's choice.
        # A plain file that is named for a group's numbers is much like one of Canvas's.
        if not (found[0].key in students and found[0].order in students):
            readings[entry] = found
    return readings


def _fit(platform: Platform, readings: dict[Entry, list[Reading]]) -> tuple[int, int, int]:
    """A student may name a file in another platform's way, but their own platform's part leads."""
    firsts = [found[0] for found in readings.values()]
    return len(firsts), sum(map(platform.is_typical, firsts)), -sum(item.start for item in firsts)


def _from_platform(
    entries: list[Entry], name: str, students: Mapping[str, Student]
) -> Delivery | None:
    """None unless one names at least as many files as there are notebooks that it does not."""
    found = {platform: _readings(platform, entries, students) for platform in PLATFORMS}
    platform = max(found, key=lambda platform: _fit(platform, found[platform]))
    readings = found[platform]
    others = [entry.path for entry in entries if entry not in readings]
    notebooks = list(filter(NOTEBOOK.search, others))
    is_wrapped = all(_wrappers(entry, first) for entry, (first, *_) in readings.items())
    if not readings or len(readings) - is_wrapped < len(notebooks):
        return None
    settled = platform.settle(readings, name, students)
    delivery = Delivery(platform.name, _attempts(platform, settled, name))
    for path in others:
        if path.rpartition("/")[2] not in platform.own_files:
            delivery.unplaced.append(f"{path}: {platform.name} does not name files so")
    for entry in readings.keys() - settled.keys():
        delivery.unplaced.append(
            f"{entry.path}: its name can be read in more than one way. "
            f"Import {platform.name}'s gradebook with `set16 roster`, and collect again"
        )
    return delivery


def sort_out(
    entries: list[Entry],
    name: str,
    students: Mapping[str, Student],
    zipped: bool,
    made_up: Container[str] = (),
) -> Delivery:
    usable = [entry for entry in entries if not entry.refused]
    delivery = _from_platform(usable, name, students)
    if delivery is None:
        delivery = plain.sort_out(usable, name, students, zipped)
        plain.find_groups(delivery, {key for key in students if key not in made_up})
    delivery.unplaced += [f"{entry.path}: {entry.refused}" for entry in entries if entry.refused]
    return delivery
