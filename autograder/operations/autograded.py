"""A student's folder in autograded/: the notebooks that Formgrader shows, and the pages' bodies."""

from autograder.assignment.model import Assignment
from autograder.compare.status import Status
from autograder.course.earlier import RESULT_FILE
from autograder.course.outputs import Outputs, file_checksum
from autograder.course.store import Store
from autograder.course.submissions import StoredResult
from autograder.disk import Files, checksum
from autograder.engine.result import Result
from autograder.render import feedback, ipynb

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")


def _body_file(notebook: str) -> str:
    return f".{notebook}.page"


def _lesson_pictures(assignment: Assignment) -> Files:
    """Formgrader serves the pictures that the lesson's text shows from each student's folder."""
    pictures = {}
    for name, content in assignment.files.items():
        if name.lower().endswith(PICTURES):
            for lesson in assignment.lessons:
                if any(name in cell.source for cell in lesson.cells if cell.kind != "code"):
                    pictures[name] = content
    return pictures


def render(assignment: Assignment, result: Result) -> Files:
    if result.status is not Status.GRADED:
        return {lesson.file: ipynb.ungradable(lesson) for lesson in assignment.lessons}
    files = result.helpers | _lesson_pictures(assignment)
    for lesson in assignment.lessons:
        files[lesson.file] = ipynb.autograded(lesson, result)
        files[_body_file(lesson.name)] = feedback.body(assignment, lesson, result).encode()
    return files


def write(store: Store, outputs: Outputs, student: str, files: Files, old: StoredResult) -> None:
    folder = store.course.autograded(student, store.name)
    for name, content in files.items():
        is_ours = name.startswith(".") or file_checksum(folder / name) == old.files.get(name)
        outputs.write(folder / name, content, is_ours)
    for name in old.files.keys() - files.keys():
        if file_checksum(folder / name) == old.files[name]:
            (folder / name).unlink(missing_ok=True)
    (folder / RESULT_FILE).unlink(missing_ok=True)


def is_intact(store: Store, student: str, stored: StoredResult) -> bool:
    folder = store.course.autograded(student, store.name)
    return all(old and file_checksum(folder / name) == old for name, old in stored.files.items())


def read_bodies(store: Store, student: str, stored: StoredResult) -> dict[str, str] | None:
    """By notebook. None if one has gone, or is not the one that was made from this result."""
    bodies = dict.fromkeys(store.outline.notebooks, "")
    if stored.result is None or stored.result.status is not Status.GRADED:
        return bodies
    for notebook in bodies:
        file = _body_file(notebook)
        if file not in stored.files:  # Stock nbgrader gave the marks.
            continue
        path = store.course.autograded(student, store.name) / file
        content = path.read_bytes() if path.is_file() else b""
        if checksum(content) != stored.files[file]:
            return None
        bodies[notebook] = content.decode()
    return bodies
