"""Tells whose work each file of a download is."""

import contextlib
import re
import statistics
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

from autograder.errors import Refusal, Ungradable
from autograder.limits import Limits
from autograder.notebooks.choose import NOTEBOOK
from autograder.notebooks.files import RECEIPTS
from autograder.platforms import sources
from autograder.platforms.classlist import ClassList
from autograder.platforms.formats import MOODLE, PLATFORMS, Platform
from autograder.platforms.intake import Arrival, Delivery
from autograder.platforms.sources import Item
from autograder.records.gradebook import Student
from autograder.records.people import Person, words
from autograder.records.register import Receipt

PLAIN = "a plain folder"
Reading = dict[str, str]


def _readings(platform: Platform, path: str) -> list[Reading]:
    """Every way to split a path, which may lie in folders of the instructor's own."""
    pattern, found = re.compile(platform.entry), []
    for top in [0, *(slash.end() for slash in re.finditer("/", path))][:4]:
        name = path[top:]
        for start in [0, *(mark.start() for mark in re.finditer("_", name.partition("/")[0]))]:
            if match := pattern.fullmatch(name, start):
                groups = {key: text for key, text in match.groupdict().items() if text is not None}
                head = unicodedata.normalize("NFC", name[:start])
                found.append({**groups, "head": head, "reply": name[: match.start("file")]})
        if found:
            break
    return found


def _likeliest(readings: Mapping[str, list[Reading]], students: Mapping[str, Student]) -> dict[str, Reading]:
    """Canvas's names and file names may both hold numbers. The attachment ids of one assignment lie close together."""
    known = {student.lms_user_id for student in students.values()}
    clear = [int(each[0]["order"]) for each in readings.values() if len(each) == 1 and "order" in each[0]]
    usual = statistics.median(clear) if clear else 0

    def doubt(reading: Reading) -> tuple[bool, bool, float]:
        key, order = reading.get("key", ""), int(reading.get("order", 1))
        distance = max(order / usual, usual / order) if usual else len(key) < 3 or order < 100
        return "late" not in reading, key not in known, distance

    return {path: each[0] if len(each) == 1 else min(each, key=doubt) for path, each in readings.items()}


def _usernames(found: dict[str, Reading], items: list[Item], name: str, students: Mapping[str, Student]) -> None:
    """Blackboard joins the title and the user name with _, and both may hold one. Its side files tell them apart."""
    titles, names = set(), {}
    for item in items:
        if (reading := found.get(item.path)) and item.path.endswith(f"{reading['clock']}.txt"):
            with contextlib.suppress(Ungradable):
                text = sources.read({"": item}, Limits(submission_mb=1))[""].decode("utf-8-sig", "replace")
                line = re.match(r"[^:\n]+: *([^\n]{0,200}) \(([^()\s]+)\)", text)
                if line and reading["head"].endswith(f"_{line[2]}"):
                    titles.add(reading["head"].removesuffix(line[2]))
                    names[line[2]] = line[1]
    for reading in found.values():
        head = reading["head"]
        tails = [head[mark.end() :] for mark in re.finditer("_", head)]
        reading["key"] = next(
            iter(
                [tail for tail in tails if head.removesuffix(tail) in titles]
                or [tail for tail in tails if tail in students or words(head.removesuffix(tail)) == words(name)]
                or [*tails, head]
            )
        )
        reading["head"] = names.get(reading["key"], "")


def _file_name(file: str, name: str, taken: Iterable[str]) -> str:
    """Canvas adds -1 to a name that the student has used before, which would break `import helper`."""
    plain = re.sub(rf"(?:(?<=^{re.escape(name)})-\d+(?=\.ipynb$)|-\d+(?=\.py$))", "", file)
    file = file if plain in taken else plain
    while file in taken or file in RECEIPTS:  # A student does not get to say when they handed in.
        file = f"_{file}"
    return file


def _from_platform(platform: Platform, found: dict[str, Reading], items: list[Item], name: str) -> Delivery:
    delivery = Delivery(platform.name)
    arrivals: dict[tuple[str, str], Arrival] = {}
    for item in sorted(items, key=lambda item: -int(found.get(item.path, {}).get("order", 0))):
        if not (reading := found.get(item.path)):
            delivery.unplaced.append(f"{item.path}: {platform.name} does not name files so")
            continue
        key, who, stamp = reading["key"], reading["head"], reading.get("clock", "")
        if (key, stamp) not in arrivals:
            first, _, last = who.rpartition(" ") if " " in who else (who, "", "")
            ids, lms_id = (key,) * (platform.key_is == "username"), key * (platform.key_is == "lms_id")
            clock = re.sub(r"-(\d\d)-(\d\d)-(\d\d)$", r" \1:\2:\3", stamp)
            arrivals[key, stamp] = Arrival(
                Person(ids, lms_id, "", first, last, platform.name, key),
                Receipt(platform.name, key, who, clock=clock, late="late" in reading),
            )
        arrival = arrivals[key, stamp]
        order = stamp or (item.changed if platform is MOODLE else reading.get("order", "").zfill(20))
        reply = arrival.receipt.reply or reading["reply"].replace(
            "_assignsubmission_onlinetext", "_assignsubmission_file"
        )
        arrival.receipt = replace(arrival.receipt, order=max(order, arrival.receipt.order), reply=reply)
        file = "blackboard.txt" if reading["file"] == ".txt" else reading["file"]
        arrival.items[_file_name(file, name, arrival.items)] = item
    delivery.arrivals = list(arrivals.values())
    return delivery


def _owner(top: str, is_folder: bool, name: str, students: Mapping[str, Student]) -> str:
    """sample-01/, sample-01.ipynb, sample-01 (2).zip and Backprop_sample-01.ipynb are all sample-01's."""
    stem = top if is_folder else re.sub(r"(?i)\.zip$", "", NOTEBOOK.sub("", top))
    if stem in students:
        return stem
    stem = stem if is_folder else re.sub(r" ?\(\d+\)$|-Copy\d+$| - Copy$", "", stem)
    title = "[ _-]?".join(map(re.escape, re.split("[ _-]", name)))
    return re.sub(rf"(?i)^{title}(?:[ _.-]+|$)|[ _.-]+{title}$", "", stem).strip()


def _from_folder(items: list[Item], name: str, students: Mapping[str, Student], zipped: bool) -> Delivery:
    delivery, paths = Delivery(PLAIN), {item.path: item.parts for item in items}
    # A zip of a folder has that folder at its top, but so has a zip of one student's folder.
    while len(tops := {parts[0] for parts in paths.values()}) == 1 and all(len(each) > 1 for each in paths.values()):
        (top,) = tops
        notebooks = [parts[1] for parts in paths.values() if NOTEBOOK.search(parts[-1])]
        own = top in students or (len(notebooks) < 3 and {name, f"{name}.ipynb"} & set(notebooks))
        if top.lower() not in (name.lower(), "submitted", "submissions") and (own or not zipped):
            break
        paths = {path: parts[1:] for path, parts in paths.items()}
    # nbgrader's own layout, STUDENT/ASSIGNMENT/, may hold other assignments too.
    nested = {parts[0] for parts in paths.values() if len(parts) > 2 and parts[1] == name}
    is_tree = len(nested) > 0 and all(len(parts) != 2 for parts in paths.values())
    arrivals: dict[str, Arrival] = {}
    for item in items:
        top, *rest = paths[item.path]
        owner = unicodedata.normalize("NFC", _owner(top, bool(rest), name, students))
        if rest and (is_tree or top in nested) and rest[0] != name and len(rest) > 1:
            delivery.unplaced.append(f"{item.path}: it is not in a folder called {name}")
        elif not rest and not (NOTEBOOK.search(top) or top.lower().endswith(".zip")):
            delivery.unplaced.append(f"{item.path}: it is no notebook, and in no student's folder")
        elif not owner:
            delivery.unplaced.append(f"{item.path}: its name does not say whose it is")
        else:
            person = Person((owner,), first_name=owner, platform=PLAIN, key=owner)
            arrival = arrivals.setdefault(owner, Arrival(person, Receipt(PLAIN, owner)))
            file = "/".join(rest[1:] if len(rest) > 1 and rest[0] == name else rest) or top
            arrival.items[f"_{file}" if file in arrival.items else file] = item
    for arrival in arrivals.values():
        item, *others = arrival.items.values()
        if not others and NOTEBOOK.search(item.path) and len(paths[item.path]) == 1:
            arrival.items = {f"{name}.ipynb": item}  # It bore the student's name because it had to.
    delivery.arrivals = list(arrivals.values())
    return delivery


def sort_out(items: list[Item], name: str, students: Mapping[str, Student], zipped: bool) -> Delivery:
    refused = [f"{item.path}: {item.refused}" for item in items if item.refused]
    items = [item for item in items if not item.refused]
    for platform in PLATFORMS:
        readings = {item.path: ways for item in items if (ways := _readings(platform, item.path))}
        if readings and len(readings) >= sum(bool(NOTEBOOK.search(i.path)) for i in items if i.path not in readings):
            found = _likeliest(readings, students)
            if platform.key_is == "username":
                _usernames(found, items, name, students)
            delivery = _from_platform(platform, found, items, name)
            break
    else:
        delivery = _from_folder(items, name, students, zipped)
    delivery.unplaced += refused
    return delivery


def add_worksheet(delivery: Delivery, sheet: ClassList) -> None:
    """Moodle's zip has only names and numbers. Its worksheet adds who they are, and when they handed in."""
    if delivery.platform != MOODLE.name or sheet.platform is not MOODLE:
        raise Refusal(f"--worksheet is for Moodle's grading worksheet, with Moodle's zip; this is {delivery.platform}.")
    rows = {person.key: (person, row) for person, row in zip(sheet.people, sheet.rows, strict=True)}
    stamps = [
        at for at in range(len(sheet.table.header)) if any(re.search(r"\d{4}\b.*\d:\d\d", r[at]) for r in sheet.rows)
    ]
    column = sheet.columns.get("lastmodifiedsubmission", stamps[0] if stamps else None)
    matched = 0
    for arrival in delivery.arrivals:
        person, row = rows.get(arrival.receipt.key, (None, None))
        if person and row and set(words(person.name)) <= set(words(arrival.receipt.name)):
            arrival.person, matched = person, matched + 1
            arrival.receipt = replace(arrival.receipt, clock=row[column].strip("-"))
    if not matched:
        raise Refusal(f"{sheet.table.path} has none of the zip's participants. Is it another assignment's worksheet?")
