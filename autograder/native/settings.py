"""The course, and the choice of students, as a running nbgrader command has them."""

import fnmatch
from pathlib import Path
from typing import Any

from traitlets import Bool
from traitlets.config import Configurable

from autograder.course import Course


class Set16(Configurable):
    enabled = Bool(False, help="Whether this course is built and graded by Set 16.").tag(config=True)
    unconfined = Bool(False, help="Run students' code with all your own rights.").tag(config=True)


def course_of(owner: Any, coursedir: Any) -> Course:
    """The course as nbgrader has it, with any settings from the command line."""
    config = owner.config.copy()
    steps = [f"{step}_directory" for step in ("source", "release", "submitted", "autograded", "feedback")]
    config.CourseDirectory = type(config)({**config.CourseDirectory, **{key: getattr(coursedir, key) for key in steps}})
    config.CourseDirectory.db_url = coursedir.db_url
    return Course(Path(coursedir.root).resolve(), config)


def is_asked_for(student: str, coursedir: Any) -> bool:
    wanted = student == coursedir.student_id or fnmatch.fnmatchcase(student, coursedir.student_id)
    return wanted and student not in coursedir.student_id_exclude.split(",")
