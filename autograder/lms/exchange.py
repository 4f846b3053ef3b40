"""nbgrader's exchange. Its own classes hand out. Its `collect` follows links, so that is here."""

import contextlib
import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from traitlets.config import Config

from autograder import archives
from autograder.assignment.release import silent_log
from autograder.course import times
from autograder.course.attempts import Attempt
from autograder.course.deadlines import course_zone
from autograder.course.names import Person
from autograder.course.register import Receipt
from autograder.disk import printable, write
from autograder.errors import Refusal
from autograder.lms.platform import Delivery
from autograder.settings import Course

NAME = "the exchange"
# Hands out files, each with its path in a course of nbgrader's usual layout.
Send = Callable[[Iterable[tuple[str, bytes]]], None]


def folder(course: Course) -> Path:
    root = course.setting("Exchange", "root", "/usr/local/share/nbgrader/exchange")
    return course.root / root / course.id


def is_plug_in(course: Course, step: str) -> bool:
    return step in course.config.ExchangeFactory


def _refuse_on_error(record: logging.LogRecord) -> bool:
    """A plug-in may only log that its server is down, and go on."""
    if record.levelno >= logging.ERROR:
        raise Refusal(f"The exchange fails: {record.getMessage()}")
    return True


def transfer(course: Course, name: str, step: str, **options: bool) -> Any:
    """One of the exchange's steps, such as "release_assignment", ready to start."""
    from nbgrader.auth import Authenticator
    from nbgrader.coursedir import CourseDirectory
    from nbgrader.exchange import ExchangeFactory

    if "+" in name:
        raise Refusal(f"nbgrader's exchange takes no + in an assignment's name. Rename {name}.")
    config = Config(course.config)
    places = CourseDirectory(
        config=config, root=str(course.root), assignment_id=name, course_id=course.id
    )
    step_class = getattr(ExchangeFactory(config=config), step)
    authenticator = Authenticator(config=config)
    log = silent_log()
    log.addFilter(_refuse_on_error)
    return step_class(
        coursedir=places, authenticator=authenticator, config=config, log=log, **options
    )


@contextlib.contextmanager
def _in_scratch_course(step: Any) -> Iterator[Path]:
    """nbgrader sends whatever it finds in a folder, so it gets one with only what is to go."""
    from nbgrader.exchange import ExchangeError

    places = step.coursedir
    with tempfile.TemporaryDirectory() as root:
        scratch = {f"{name}_directory": name for name in ("release", "submitted", "feedback")}
        scratch["root"] = root
        own = {setting: getattr(places, setting) for setting in scratch}
        try:
            for setting, value in scratch.items():
                setattr(places, setting, value)
            yield Path(root)
        except (ExchangeError, RuntimeError) as error:
            raise Refusal(f"The exchange refuses: {error}") from None
        finally:
            for setting, value in own.items():
                setattr(places, setting, value)


def sender(step: Any) -> Send:
    start = step.start

    def send(files: Iterable[tuple[str, bytes]]) -> None:
        with _in_scratch_course(step) as root:
            for path, content in files:
                write(root / path, content)
                (root / path).chmod(
                    0o644
                )  # nbgrader copies the mode, and students have to read it.
            start()

    return send


@contextlib.contextmanager
def fetched_by_plug_in(course: Course, name: str) -> Iterator[Path]:
    """A folder in nbgrader's layout, with the work that a plug-in has collected."""
    step = transfer(course, name, "collect")
    with _in_scratch_course(step) as root:
        (root / "submitted").mkdir()
        step.start()
        yield root / "submitted"


def _is_forged(student: str, owner: int) -> bool:
    """Whether one account has handed in under the name of another."""
    import pwd

    try:
        return owner not in (pwd.getpwnam(student).pw_uid, 0, os.getuid())
    except KeyError:
        return False  # In containers, all students share one account.


def _attempt(course: Course, path: Path, student: str, timestamp: str) -> Attempt:
    """With the entries that are refused. Raises ValueError or OSError, naming the cause."""
    owner = path.lstat().st_uid
    if path.is_symlink() or not path.is_dir():
        raise ValueError("it is a link, or no folder")
    if course.setting("ExchangeCollect", "check_owner", True) and _is_forged(student, owner):
        raise ValueError(f"another user than {student} put it there")
    time = times.read(timestamp, course_zone(course), bare=UTC)
    found = itertools.islice(archives.walk(path, owner=owner), int(course.limits.files) + 1)
    entries = {entry.path: entry for entry in found}
    # The student chose the time in the name, but cannot set these back.
    places = [path, *(path / name for name in entries)]
    changed = max(place.lstat().st_ctime for place in places if os.path.lexists(place))
    written = datetime.fromtimestamp(int(changed), UTC).replace(tzinfo=None)
    receipt = Receipt(NAME, student, order=time.isoformat(timespec="microseconds"), written=written)
    return Attempt(Person((student,), platform=NAME, key=student), receipt, entries, timestamp)


def inbound(course: Course, name: str) -> Delivery:
    """Every attempt at an assignment. Students can write anything here, and it stops nobody."""
    place, delivery = folder(course) / "inbound", Delivery(NAME)
    if not place.is_dir():
        raise Refusal(
            f"There is no exchange at {place.parent}. "
            f"Run `set16 release {name}`, or name a zip or a folder."
        )
    for path in sorted(place.iterdir()):
        student, is_for_this, rest = printable(path.name).partition(f"+{name}+")
        if not is_for_this:
            continue
        # The time may hold a + of its own, and a random part may follow it.
        head, _, tail = rest.rpartition("+")
        try:
            attempt = _attempt(course, path, student, head if head and len(tail) > 5 else rest)
        except (ValueError, OSError) as error:
            delivery.unplaced.append(f"{path.name}: {error}")
            continue
        is_past_limit = len(attempt.entries) > course.limits.files
        for entry in list(attempt.entries.values()):
            if entry.refused:
                delivery.unplaced.append(f"{path.name}/{entry.path}: {entry.refused}")
                if not is_past_limit:
                    del attempt.entries[entry.path]
        delivery.attempts.append(attempt)
    return delivery
