"""The zips that go out: an assignment to post, and a class's feedback."""

import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from autograder.course import Course
from autograder.notebooks.lesson import Assignment
from autograder.platforms.formats import PLATFORMS
from autograder.records.register import Receipt


def write_zip(path: Path, files: Iterable[tuple[str, Path]]) -> None:
    """Whole or not at all. The same files give the same zip."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            for name, file in files:
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o100644 << 16
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def handout(course: Course, name: str) -> Iterator[tuple[str, Path]]:
    folder = course.release(name)
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in inside.parts):
            yield f"{name}/{inside.as_posix()}", path


def reply(receipt: Receipt | None) -> str:
    """How the name of a feedback file must begin for a platform to take it. Empty if none will."""
    takes = {platform.name for platform in PLATFORMS if platform.takes_feedback}
    return receipt.reply if receipt and receipt.platform in takes else ""


def feedback(
    course: Course, assignment: Assignment, students: Iterable[str], receipts: Mapping[str, Receipt]
) -> Iterator[tuple[str, Path]]:
    for student in students:
        for page in (f"{lesson.name}.html" for lesson in assignment.lessons):
            yield (
                (reply(receipts.get(student)) or f"{student}/") + page,
                course.feedback(student, assignment.name) / page,
            )
