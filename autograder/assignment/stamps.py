"""The record of the last build, which lets the next one skip its slow steps and know its files."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autograder.disk import Files, checksum
from autograder.settings import Course

STAMPS = "stamps.json"
RELEASE, SOLUTIONS = "release", "solutions"


@dataclass
class Stamps:
    """Files are named as "release/FILE" or "solutions/FILE", whatever the course's folders are."""

    inputs: dict[str, str] = field(default_factory=dict)  # a digest for each step
    checksums: dict[str, str] = field(default_factory=dict)  # of the files that were written

    def dumps(self) -> bytes:
        ordered = Stamps(dict(sorted(self.inputs.items())), dict(sorted(self.checksums.items())))
        return _FORM.dump_json(ordered, indent=1) + b"\n"


_FORM = TypeAdapter(Stamps)


def path_of(course: Course, name: str, file: str) -> Path:
    folder, _, inside = file.partition("/")
    if folder == RELEASE:
        return course.release(name) / inside
    return course.solutions(name) / inside


def read_stamps(course: Course, name: str) -> Stamps:
    try:
        return _FORM.validate_json((course.solutions(name) / STAMPS).read_bytes())
    except (FileNotFoundError, ValidationError):
        return Stamps()


def reusable(course: Course, name: str, step: str, inputs: str, files: list[str]) -> Files | None:
    """A step's files as the last build wrote them, if they and its inputs are still the same."""
    stamps = read_stamps(course, name)
    if stamps.inputs.get(step) != inputs:
        return None
    found = {}
    for file in files:
        path = path_of(course, name, file)
        if not path.is_file():
            return None
        found[file] = path.read_bytes()
        if checksum(found[file]) != stamps.checksums.get(file):
            return None
    return found
