"""What the gradebook has no place for: where work came from, and extensions given in advance.

It is kept beside the submissions and not in them, since students write those.
"""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autograder.course.names import Person
from autograder.disk import write
from autograder.errors import Refusal
from autograder.settings import Course


@dataclass(frozen=True)
class Receipt:
    """What a platform said about one attempt."""

    platform: str
    key: str  # the platform's word for the student
    name: str = ""
    reply: str = ""  # how the names of feedback files must begin
    order: str = ""  # greater for a later attempt
    clock: str = ""  # the time of handing in, on the platform's own clock
    stamp: str = ""  # timestamp.txt, as it was collected
    late: bool = False  # flagged so, with no time
    problem: str = ""  # why the files were left behind
    digest: str = ""
    made_up: bool = False  # Nobody on the roster matched, so the student's id is provisional.
    guessed: bool = False  # The student was found by name alone.
    person: Person | None = None  # as the platform described them, where that may matter again
    group: str = ""  # for which it was handed in
    upload: str = ""  # the student's own name for the file that `reply` belongs to
    due: str = ""  # their own deadline on the platform, on its clock
    is_draft: bool = False
    written: datetime | None = None  # when its files last changed in the exchange, in UTC
    number: int = 0  # among the student's attempts, once it has been given one

    def has_same_source(self, other: "Receipt") -> bool:
        """Whether both were handed in by one person, or for one group."""
        if self.group and other.group:
            return self.group == other.group
        return bool(self.key) and (self.platform, self.key) == (other.platform, other.key)


@dataclass(frozen=True)
class Before:
    """How a student's work stood before a collect. With neither field, they had none."""

    number: int = 0  # of the attempt that counted, if it was replaced
    receipt: Receipt | None = None  # if only what was said of it changed


@dataclass
class Register:
    zone: str = ""  # as named in the due date
    extensions: dict[str, datetime] = field(default_factory=dict)  # each one's deadline, in UTC
    receipts: dict[str, Receipt] = field(default_factory=dict)
    earlier: dict[str, list[Receipt]] = field(default_factory=dict)  # of the other attempts
    # Noted before their files are moved, so that a collect which is cut short does not go unseen.
    arriving: dict[str, Receipt] = field(default_factory=dict)
    chosen: list[str] = field(default_factory=list)  # for whom the instructor chose the attempt
    last_collect: dict[str, Before] = field(default_factory=dict)  # for those whom it changed

    @property
    def latest(self) -> dict[str, Receipt]:
        return self.receipts | self.arriving


_FORM = TypeAdapter(Register)


def _path(course: Course, name: str) -> Path:
    return course.submitted() / ".register" / f"{name}.json"


def assignments(course: Course) -> list[str]:
    return sorted(path.stem for path in (course.submitted() / ".register").glob("[!.]*.json"))


def load(course: Course, name: str) -> Register:
    try:
        return _FORM.validate_json(_path(course, name).read_bytes())
    except FileNotFoundError:
        return Register()
    except ValidationError:
        raise Refusal(
            f"{_path(course, name)} is damaged. "
            "Restore it, or delete it, collect again and give extensions again."
        ) from None


def save(course: Course, name: str, register: Register) -> None:
    if register == Register() and not _path(course, name).exists():
        return
    write(_path(course, name), _FORM.dump_json(register, indent=1, exclude_defaults=True))
