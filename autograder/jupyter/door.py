"""What every stock command shares: its course, its choice of students, and its log."""

import contextlib
import fnmatch
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from traitlets import Bool, List
from traitlets.config import Config, Configurable

from autograder.disk import printable
from autograder.errors import STOPPING_ERRORS, in_one_line, notices
from autograder.settings import CONFIG, NBGRADER_STEPS, Course


class Set16(Configurable):
    enabled = Bool(False, help="Whether Set 16 builds and grades this course.").tag(config=True)
    unconfined = Bool(False, help="Run students' code with all your own rights.").tag(config=True)
    shared_folders: List = List(help="Folders that notebooks may read.").tag(config=True)


def is_enabled(owner: Any) -> bool:
    """Of one of nbgrader's objects. A server may also hold courses that are not Set 16's."""
    return Set16(parent=owner).enabled


def course_of(owner: Any) -> Course:
    """The course as one of nbgrader's objects has it, with any settings from the command line."""
    places, config = owner.coursedir, owner.config
    root = Path(places.root).resolve()
    # Formgrader adds what it reads to what it has read, so it would keep a setting that has gone.
    if type(places.parent).__name__ == "FormgradeExtension" and (root / CONFIG).is_file():
        on_disk = Course.open(root)
        if on_disk.setting("Set16", "enabled", False):
            config = on_disk.config
    folders = Config(config.CourseDirectory)
    for step in NBGRADER_STEPS:
        folders[f"{step}_directory"] = getattr(places, f"{step}_directory")
    folders["db_url"] = places.db_url
    return Course(root, Config({**config, "CourseDirectory": folders}))


def is_asked_for(places: Any, student: str) -> bool:
    if student in places.student_id_exclude.split(","):
        return False
    return student == places.student_id or fnmatch.fnmatchcase(student, places.student_id or "*")


class _Forward(logging.Handler):
    def __init__(self, log: logging.Logger) -> None:
        super().__init__()
        self.log = log

    def emit(self, record: logging.LogRecord) -> None:
        self.log.warning("%s", printable(record.getMessage()))


@contextlib.contextmanager
def reporting_to(log: logging.Logger, failure: type[Exception]) -> Iterator[None]:
    """Puts notices and refusals into nbgrader's log, and then fails as its caller expects."""
    forward = _Forward(log)
    notices.addHandler(forward)
    try:
        # As under `set16`: each core gets a worker, so numpy's own threads would be in the way.
        with patch.dict(os.environ, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1"):
            yield
    except STOPPING_ERRORS as error:
        message = printable(in_one_line(error))
        log.error("%s", message)
        raise failure(message) from None
    finally:
        notices.removeHandler(forward)
