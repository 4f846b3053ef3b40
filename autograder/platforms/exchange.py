"""nbgrader's exchange. Its own classes hand out; what comes in is read here, since its `collect` follows links."""

import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Collection
from datetime import UTC
from pathlib import Path

from traitlets.config import Config

from autograder.course import Course
from autograder.errors import Refusal
from autograder.notebooks.files import printable
from autograder.platforms import downloads, sources
from autograder.platforms.intake import Arrival, Delivery, Taken, take_in
from autograder.records import moments
from autograder.records.deadlines import course_zone
from autograder.records.gradebook import Gradebook
from autograder.records.people import Person
from autograder.records.register import Receipt

NAME = "the exchange"


def folder(course: Course) -> Path:
    return course.root / course.setting("Exchange", "root", "/usr/local/share/nbgrader/exchange") / course.id


def _run(course: Course, name: str, step: str, settings: dict[str, str], **options: bool) -> None:
    from nbgrader.auth import Authenticator
    from nbgrader.coursedir import CourseDirectory
    from nbgrader.exchange import ExchangeError, ExchangeFactory

    config = Config(course.config)
    log = logging.Logger("exchange")  # It reports each file, and raises whatever matters.
    log.addHandler(logging.NullHandler())
    places = CourseDirectory(config=config, root=str(course.root), assignment_id=name, course_id=course.id, **settings)
    transfer = getattr(ExchangeFactory(config=config), step)
    try:
        transfer(
            coursedir=places, authenticator=Authenticator(config=config), config=config, log=log, **options
        ).start()
    except (ExchangeError, RuntimeError) as error:
        raise Refusal(f"The exchange refuses: {error}") from None


def release(course: Course, name: str) -> None:
    _run(course, name, "ReleaseAssignment", {}, force=True)


def release_feedback(course: Course, name: str, students: Collection[str]) -> None:
    others = {path.parent.name for path in course.feedback().glob(f"*/{name}")} - set(students)
    if any("," in student for student in others):  # nbgrader's list of those to leave out cannot hold them.
        for student in students:
            _run(course, name, "ReleaseFeedback", {"student_id": student})
    else:
        _run(course, name, "ReleaseFeedback", {"student_id_exclude": ",".join(others)})


def _is_forged(student: str, owner: int) -> bool:
    """Whether one account has handed in under the name of another."""
    import pwd

    try:
        return owner not in (pwd.getpwnam(student).pw_uid, 0, os.getuid())
    except KeyError:
        return False  # In containers, all students share one account.


def inbound(course: Course, name: str) -> Delivery:
    """Every attempt at an assignment. Students can write anything here, and none of it stops the rest."""
    place, delivery = folder(course) / "inbound", Delivery(NAME)
    if not place.is_dir():
        raise Refusal(f"There is no exchange at {place.parent}. Run `set16 release {name}`, or name a zip or a folder.")
    zone, most = course_zone(course), int(course.limits.files)
    for path in sorted(place.iterdir()):
        student, found, rest = printable(path.name).partition(f"+{name}+")
        if not found:
            continue
        # The time may hold a + of its own, and a random part may follow it.
        head, _, tail = rest.rpartition("+")
        timestamp = head if head and len(tail) > 5 else rest
        try:
            owner = path.lstat().st_uid
            if path.is_symlink() or not path.is_dir():
                raise ValueError("it is a link, or no folder")
            if course.setting("ExchangeCollect", "check_owner", True) and _is_forged(student, owner):
                raise ValueError(f"another user than {student} put it there")
            moment = moments.read(timestamp, zone, bare=UTC)
            items = list(itertools.islice(sources.walk(path, owner), most + 1))
        except (ValueError, OSError) as error:
            delivery.unplaced.append(f"{path.name}: {error}")
            continue
        delivery.unplaced += [f"{path.name}/{item.path}: {item.refused}" for item in items if item.refused]
        files = {item.path: item for item in items if not item.refused or len(items) > most}
        receipt = Receipt(NAME, student, order=moment.isoformat(timespec="microseconds"))
        delivery.arrivals.append(Arrival(Person((student,), platform=NAME, key=student), receipt, files, timestamp))
    return delivery


def collect(course: Course, name: str, wanted: Callable[[str], bool] = bool) -> Taken:
    """Takes in the work of the `wanted` students. The caller holds the course's lock."""
    with tempfile.TemporaryDirectory() as scratch, Gradebook(course) as book:
        if "collect" in course.config.ExchangeFactory:  # A plug-in has replaced the exchange on disk.
            _run(course, name, "Collect", {"submitted_directory": scratch})
            delivery = downloads.sort_out(list(sources.walk(Path(scratch))), name, book.students(), zipped=False)
        else:
            delivery = inbound(course, name)
        delivery.arrivals = [arrival for arrival in delivery.arrivals if wanted(arrival.person.key)]
        return take_in(course, book, name, delivery)
