"""The result that is stored beside each autograded notebook."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autograder.course import Course, write
from autograder.marking.result import Result

_FORM = TypeAdapter(Result)


def _path(course: Course, student: str, name: str) -> Path:
    return course.autograded(student, name) / ".result.json"


def load(course: Course, student: str, name: str) -> Result | None:
    """The stored result. One that is missing or damaged is simply made again by the next run."""
    try:
        return _FORM.validate_json(_path(course, student, name).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def save(course: Course, student: str, name: str, result: Result) -> None:
    write(_path(course, student, name), _FORM.dump_json(result))


def body_path(course: Course, student: str, name: str, notebook: str) -> Path:
    """The notebook as its student may see it, ready to go below the marks on a feedback page."""
    return course.autograded(student, name) / f".{notebook}.page"
