"""A folder or zip from no platform, in which each file or folder is named for its student."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from autograder.archives import Entry
from autograder.course.attempts import Attempt
from autograder.course.gradebook import Student
from autograder.course.names import Person
from autograder.course.register import Receipt
from autograder.lms.platform import Delivery
from autograder.notebook.choose import NOTEBOOK

PLAIN = "a plain folder"
COPY_SUFFIX = re.compile(r" ?\(\d+\)$|-Copy\d+$| - Copy$")
BETWEEN_IDS = re.compile(r"[ _+,&-]+and[ _-]+|[ _+,&-]+")
MOST_MEMBERS = 12
Paths = dict[Entry, list[str]]


def _owner(top: str, is_folder: bool, name: str, students: Mapping[str, Student]) -> str:
    """sample-01/, sample-01.ipynb, sample-01 (2).zip and Backprop_sample-01.ipynb are one's."""
    stem = top if is_folder else re.sub(r"(?i)\.zip$", "", NOTEBOOK.sub("", top))
    if stem not in students:
        if not is_folder:
            stem = COPY_SUFFIX.sub("", stem)
        title = "[ _-]?".join(map(re.escape, re.split("[ _-]", name)))
        stem = re.sub(rf"(?i)^{title}(?:[ _.-]+|$)|[ _.-]+{title}$", "", stem).strip()
    return unicodedata.normalize("NFC", stem)


def _is_wrapper(paths: Paths, name: str, students: Mapping[str, Student], zipped: bool) -> bool:
    """Whether all lies in one folder that is no student's. A zip of a folder has one at its top."""
    tops = {parts[0] for parts in paths.values()}
    if len(tops) != 1 or any(len(parts) == 1 for parts in paths.values()):
        return False
    (top,) = tops
    if top.lower() in (name.lower(), "submitted", "submissions"):
        return True
    holders = [parts[1] for parts in paths.values() if NOTEBOOK.search(parts[-1])]
    is_one_students = len(holders) < 3 and (name in holders or f"{name}.ipynb" in holders)
    return zipped and top not in students and not is_one_students


def sort_out(
    entries: list[Entry], name: str, students: Mapping[str, Student], zipped: bool
) -> Delivery:
    paths = {entry: entry.parts for entry in entries}
    while _is_wrapper(paths, name, students, zipped):
        paths = {entry: parts[1:] for entry, parts in paths.items()}
    # nbgrader's own layout, STUDENT/ASSIGNMENT/, may hold other assignments too.
    nested = {parts[0] for parts in paths.values() if len(parts) > 2 and parts[1] == name}
    is_tree = bool(nested) and all(len(parts) != 2 for parts in paths.values())

    delivery = Delivery(PLAIN)
    attempts: dict[str, Attempt] = {}
    for entry, (top, *rest) in paths.items():
        owner = _owner(top, bool(rest), name, students)
        if len(rest) > 1 and rest[0] == name:
            rest = rest[1:]
        elif len(rest) > 1 and (is_tree or top in nested):
            delivery.unplaced.append(f"{entry.path}: it is not in a folder called {name}")
            continue
        if not rest and not (NOTEBOOK.search(top) or top.lower().endswith(".zip")):
            delivery.unplaced.append(f"{entry.path}: it is no notebook, and in no student's folder")
        elif not owner:
            delivery.unplaced.append(f"{entry.path}: its name does not say whose it is")
        else:
            person = Person((owner,), first_name=owner, platform=PLAIN, key=owner)
            files = attempts.setdefault(owner, Attempt(person, Receipt(PLAIN, owner))).entries
            file = "/".join(rest) or top
            files[f"_{file}" if file in files else file] = entry

    for attempt in attempts.values():
        entry, *others = attempt.entries.values()
        if not others and NOTEBOOK.search(entry.path) and len(paths[entry]) == 1:
            attempt.entries = {f"{name}.ipynb": entry}  # It bore the student's name as it had to.
    delivery.attempts = list(attempts.values())
    return delivery


def _ways_to_split(text: str, ids: Mapping[str, str], room: int) -> Iterator[list[str]]:
    """An id may itself hold a _ or a -."""
    if text in ids:
        yield [ids[text]]
    for gap in BETWEEN_IDS.finditer(text) if room else ():
        if first := ids.get(text[: gap.start()]):
            yield from ([first, *rest] for rest in _ways_to_split(text[gap.end() :], ids, room - 1))


def find_groups(delivery: Delivery, roster: Collection[str]) -> None:
    """A file or folder that is named for several students is the work of each."""
    ids, attempts = {key.casefold(): key for key in roster}, []
    for attempt in delivery.attempts:
        owner, ways = attempt.person.key, []
        if owner.casefold() not in ids:
            ways = list(itertools.islice(_ways_to_split(owner.casefold(), ids, MOST_MEMBERS), 2))
        if len(ways) > 1:
            delivery.unplaced.append(f"{owner}: it could name more than one group of students")
            continue
        if ways:
            attempt.members = sorted(set(ways[0]))
            attempt.receipt = replace(attempt.receipt, group=" + ".join(attempt.members))
        attempts.append(attempt)
    delivery.attempts = attempts
