"""Gives stock nbgrader's commands, and Formgrader, the same engine as `set16`.

Before any preprocessor runs, nbgrader has picked files by their exact names and copied them along their links, one
student at a time. So this replaces the `start` of three converters, for those courses whose config asks for it.
"""

import csv
import fnmatch
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, NbGraderException
from nbgrader.plugins import ExportPlugin
from traitlets import Bool
from traitlets.config import Configurable

from autograder.course import Course
from autograder.errors import GraderFault, Refusal

Start = Callable[[Any], None]
EXPORT_COLUMNS = "assignment duedate timestamp student_id last_name first_name email raw_score late_submission_penalty"


class Set16(Configurable):
    enabled = Bool(False, help="Whether this course is built and graded by Set 16.").tag(config=True)
    unconfined = Bool(False, help="Run students' code with all your own rights.").tag(config=True)


def _course(owner: Any, coursedir: Any) -> Course:
    """The course as nbgrader has it, with any settings from the command line."""
    config = owner.config.copy()
    steps = [f"{step}_directory" for step in ("source", "release", "submitted", "autograded", "feedback")]
    config.CourseDirectory = type(config)({**config.CourseDirectory, **{key: getattr(coursedir, key) for key in steps}})
    config.CourseDirectory.db_url = coursedir.db_url
    return Course(Path(coursedir.root).resolve(), config)


def _is_asked_for(student: str, coursedir: Any) -> bool:
    wanted = student == coursedir.student_id or fnmatch.fnmatchcase(student, coursedir.student_id)
    return wanted and student not in coursedir.student_id_exclude.split(",")


def _generate_assignment(converter: Any, course: Course, name: str) -> None:
    from autograder.building.build import build

    build(course, name)
    converter.log.info("Built %s", course.release(name))


def _autograde(converter: Any, course: Course, name: str) -> None:
    from autograder.batch.job import Job
    from autograder.batch.run import grade_class, on_this_machine
    from autograder.building.build import build
    from autograder.notebooks.files import printable
    from autograder.records.gradebook import Gradebook
    from autograder.sandbox.confine import mode_for_submissions

    students = [student for student in course.students(name) if _is_asked_for(student, converter.coursedir)]
    if not students:
        raise Refusal(f"No submissions were matched by {course.submitted(converter.coursedir.student_id, name)}")
    if not converter.create_student:
        with Gradebook(course) as book:
            for student in sorted(set(students) - book.students().keys()):
                raise Refusal(f"No student with ID '{student}' exists in the database")
    mode = mode_for_submissions(Set16(parent=converter).unconfined, course.root)
    job = Job(build(course, name).assignment, course.limits, mode)
    batch = grade_class(course, job, students, on_this_machine(), converter.force)
    asked = set(students)
    failed = [item for item in batch.standings if item.cause and item.student.id in asked]
    for warning in batch.warnings:
        converter.log.warning("%s", warning)
    for item in failed:
        # Formgrader shows this log, so it holds no file name of the student's choosing.
        cause = printable(item.cause).replace("<", "‹").replace(">", "›")
        converter.log.error("Could not grade %s, %s: %s", printable(item.student.id), name, cause)
    converter.log.info("Autograded %s: %d ran, %d needed no new run", name, batch.ran, len(students) - batch.ran)
    if batch.faults or len(failed) == len(students):
        raise Refusal(f"{len(failed)} of {len(students)} submissions could not be graded.")


def _generate_feedback(converter: Any, course: Course, name: str) -> None:
    from autograder.batch.writer import write_feedback
    from autograder.building.build import build
    from autograder.records.gradebook import Gradebook
    from autograder.records.standing import Status, standings

    assignment = build(course, name).assignment
    with Gradebook(course) as book:
        found = [
            item for item in standings(course, book, assignment) if _is_asked_for(item.student.id, converter.coursedir)
        ]
    for standing in found:
        write_feedback(course, assignment, standing)
    if waiting := [item.student.id for item in found if item.status is Status.NOT_GRADED]:
        raise Refusal(f"No feedback for {', '.join(waiting[:10])}: autograde their latest work first.")
    converter.log.info("Wrote the feedback for %s", name)


def _replacing(stock: Start, action: Callable[[Any, Course, str], None]) -> Start:
    @functools.wraps(stock)
    def start(converter: Any) -> None:
        if not Set16(parent=converter).enabled:
            return stock(converter)
        course, pattern = _course(converter, converter.coursedir), converter.coursedir.assignment_id
        try:
            with course.locked(converter.log.info):
                for name in fnmatch.filter(course.assignments(), pattern) or course.assignments(pattern):
                    converter.run_pre_convert_hook()
                    action(converter, course, name)
                    converter.run_post_convert_hook()
        except (Refusal, GraderFault) as error:
            message = str(error).replace("pass --unconfined", "set c.Set16.unconfined = True")
            converter.log.error("%s", message)
            raise NbGraderException(message) from None

    return start


@functools.cache
def install() -> None:
    GenerateAssignment.start = _replacing(GenerateAssignment.start, _generate_assignment)
    Autograde.start = _replacing(Autograde.start, _autograde)
    GenerateFeedback.start = _replacing(GenerateFeedback.start, _generate_feedback)


class Export(ExportPlugin):
    """`nbgrader export` with its usual columns and a status. Work that has no final mark is left empty, not zero."""

    def export(self, gradebook: Any) -> None:
        from autograder.building.build import build
        from autograder.records.gradebook import Gradebook
        from autograder.records.standing import standings

        course = _course(self, self.parent.coursedir)
        wanted = [str(name) for name in self.assignment]
        rows: list[list[Any]] = [[*EXPORT_COLUMNS.split(), "score", "max_score", "status"]]
        for name in (name for name in course.assignments() if name in wanted or not wanted):
            with course.locked(self.log.info):
                assignment = build(course, name).assignment
            with Gradebook(course) as book:
                for item in standings(course, book, assignment):
                    who, final = item.student, item.total is not None
                    if who.id in map(str, self.student) or not self.student:
                        marks = (
                            [float(item.earned), float(item.penalty), float(item.total or 0)] if final else [None] * 3
                        )
                        names = [who.id, who.last_name, who.first_name, who.email]
                        rows.append([name, book.due(name), item.timestamp, *names, *marks, item.maximum, item.status])
        with open(self.to or "grades.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        self.log.info("Exported grades to %s", self.to or "grades.csv")
