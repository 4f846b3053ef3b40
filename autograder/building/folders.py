"""Writes a build into release/ and solutions/, among whatever a person has put there."""

import json
from pathlib import Path

from autograder import archives
from autograder.assignment import reference
from autograder.assignment.load import HIDDEN, REFERENCE, Build
from autograder.assignment.source import read_notebook
from autograder.assignment.stamps import RELEASE, SOLUTIONS, STAMPS, Stamps, path_of, read_stamps
from autograder.building import worked
from autograder.course.outputs import Outputs, file_checksum
from autograder.disk import checksum
from autograder.errors import Refusal, notices
from autograder.settings import Course

SIGNATURES = (reference.EXPORTED.encode(), worked.GENERATED.encode())


def _cell_sources(notebook: bytes) -> list[str] | None:
    try:
        return [cell["source"] for cell in read_notebook("", notebook)["cells"]]
    except Refusal:
        return None


class Folders:
    def __init__(self, course: Course, build: Build) -> None:
        self.course = course
        self.build = build
        self.name = build.assignment.name
        self.worked_files = [f"{SOLUTIONS}/{lesson.file}" for lesson in build.assignment.lessons]
        self.last = read_stamps(course, self.name)
        if not self.last.checksums:
            self.last = self._stamps_of_format_1()

    def _path(self, file: str) -> Path:
        return path_of(self.course, self.name, file)

    def _stamps_of_format_1(self) -> Stamps:
        """Format 1 kept no checksums. It is known to have written these, if not what is in them."""
        try:
            steps = set(json.loads(self._path(f"{SOLUTIONS}/{STAMPS}").read_bytes()))
        except (OSError, ValueError, TypeError):
            return Stamps()
        checksums = {}
        if "release" in steps:
            for file in (HIDDEN, REFERENCE, f"{RELEASE}/selfcheck.py", f"{RELEASE}/selfcheck.json"):
                checksums[file] = file_checksum(self._path(file))
        if "worked" in steps:
            checksums.update(dict.fromkeys(self.worked_files, ""))
        return Stamps(checksums=checksums)

    def is_hand_written(self, file: str) -> bool:
        """Whether a person's own solution lies where the kit would put one. It stays there."""
        path = self._path(file)
        if file in self.last.checksums or not path.exists():
            return False
        if any(signature in path.read_bytes() for signature in SIGNATURES):
            return False
        notices.warning("%s is your own, so it is kept. Move it away to get Set 16's.", path)
        return True

    def _is_ours(self, file: str, new: bytes) -> bool:
        path, top = self._path(file), self._path(file.partition("/")[0])
        if not path.parent.resolve().is_relative_to(top.resolve()):
            return False  # A person has linked a folder of their own here.
        if file_checksum(path) == self.last.checksums.get(file):
            return True
        # Running a worked notebook changes its outputs, which are nobody's writing.
        is_worked = file in self.worked_files and path.is_file()
        return is_worked and _cell_sources(path.read_bytes()) == _cell_sources(new)

    def write(self, outputs: Outputs) -> bool:
        """Tells whether anything changed."""
        stamps, changed = Stamps(self.last.inputs | self.build.inputs), False
        for file, content in self.build.files.items():
            if not (file == REFERENCE and self.is_hand_written(file)):
                changed |= outputs.write(self._path(file), content, self._is_ours(file, content))
                stamps.checksums[file] = checksum(content)
        for file in self.last.checksums.keys() - stamps.checksums.keys():
            if file in self.worked_files:  # This build has left it out.
                stamps.checksums[file] = self.last.checksums[file]
            elif self._path(file).is_file() and self._is_ours(file, b""):
                self._path(file).unlink()
                changed = True
        path = self._path(f"{SOLUTIONS}/{STAMPS}")
        return outputs.write(path, stamps.dumps(), is_ours=bool(self.last.checksums)) or changed

    def others_in_release(self) -> list[str]:
        """Files in release/ that are no part of the build, and do not go to students."""
        entries = archives.walk(self.course.release(self.name), archives.is_hidden, trusted=True)
        return sorted({entry.path for entry in entries} - self.build.released.keys())
