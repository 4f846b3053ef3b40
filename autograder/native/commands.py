"""Takes over nbgrader's four converters and `collect`, in those courses whose config asks for it.

Before any preprocessor runs, nbgrader has picked files by their exact names and copied them along their links, one
student at a time. So it is their `start` that is replaced.
"""

import fnmatch
import functools
import os
import sqlite3
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, GenerateSolution, NbGraderException
from nbgrader.exchange import ExchangeError, default

from autograder.course import Course
from autograder.errors import GraderFault, Refusal
from autograder.native import formgrader
from autograder.native.settings import Set16, course_of, is_asked_for
from autograder.notebooks.files import printable


def _generate_assignment(converter: Any, course: Course, name: str) -> None:
    from autograder.building.build import build

    build(course, name)
    converter.log.info("Built %s", course.release(name))


def _generate_solution(converter: Any, course: Course, name: str) -> None:
    from autograder.building.build import build

    build(course, name, worked=True)
    converter.log.info("The worked solution is in %s", course.solutions(name))


def _autograde(converter: Any, course: Course, name: str) -> None:
    from autograder.batch.job import Job
    from autograder.batch.run import grade_class, on_this_machine
    from autograder.building.build import build
    from autograder.records.gradebook import Gradebook
    from autograder.records.standing import Status
    from autograder.sandbox.confine import mode_for_submissions

    students = [student for student in course.students(name) if is_asked_for(student, converter.coursedir)]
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
    failed = [item for item in batch.standings if item.status is Status.UNGRADABLE and item.student.id in asked]
    for warning in batch.warnings:
        converter.log.warning("%s", warning)
    for item in failed:
        converter.log.error("Could not grade %s", printable(f"{item.student.id}, {name}: {item.cause}"))
    for item in batch.standings:
        if item.student.id in asked and (changed := ", ".join(line.grade_id for line in item.to_review)):
            converter.log.warning(
                "%s: the answer has changed under your mark for %s", printable(item.student.id), changed
            )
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
            item for item in standings(course, book, assignment) if is_asked_for(item.student.id, converter.coursedir)
        ]
    for standing in found:
        write_feedback(course, assignment, standing)
    if waiting := [item.student.id for item in found if item.status is Status.NOT_GRADED]:
        converter.log.warning("No feedback for %s: autograde their latest work.", printable(", ".join(waiting[:10])))
    if all(item.status in (Status.NOT_GRADED, Status.MISSING) for item in found):
        raise Refusal(f"There is no autograded work on {name} to give feedback on.")
    converter.log.info("Wrote the feedback for %s", name)


def _collect(collector: Any, course: Course, name: str) -> None:
    from autograder.platforms import exchange
    from autograder.records.people import safe_id

    kept = set() if collector.update or collector.before_duedate else set(course.students(name))
    taken = exchange.collect(
        course, name, lambda student: is_asked_for(student, collector.coursedir) and safe_id(student) not in kept
    )
    for problem in (*taken.unplaced, *(f"{student}: {cause}" for student, cause in taken.problems.items())):
        collector.log.warning("%s", printable(problem))
    collector.log.info("Collected %s: %d new, %d updated", name, len(taken.new), len(taken.replaced))
    if kept:
        collector.log.info("Those who were collected before stay as they are. Use --update to take newer work.")


def _replace(stock_class: Any, action: Callable[[Any, Course, str], None], failure: type[Exception]) -> None:
    stock = stock_class.start

    def start(step: Any) -> None:
        is_plug_in = isinstance(step, default.ExchangeCollect) and type(step) is not stock_class
        if is_plug_in or not Set16(parent=step).enabled:
            return stock(step)
        course, pattern = course_of(step, step.coursedir), step.coursedir.assignment_id
        try:
            # As under `set16`: each core gets a worker, so numpy's own threads would only be in the way.
            with course.locked(step.log.info), patch.dict(os.environ, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1"):
                for name in fnmatch.filter(course.assignments(), pattern) or course.assignments(pattern):
                    getattr(step, "run_pre_convert_hook", bool)()
                    action(step, course, name)
                    getattr(step, "run_post_convert_hook", bool)()
        except (Refusal, GraderFault, OSError, sqlite3.Error) as error:
            message = str(error).replace("pass --unconfined", "set c.Set16.unconfined = True")
            step.log.error("%s", message)
            raise failure(message) from None

    stock_class.start = start


@functools.cache
def install() -> None:
    _replace(GenerateAssignment, _generate_assignment, NbGraderException)
    _replace(GenerateSolution, _generate_solution, NbGraderException)
    _replace(Autograde, _autograde, NbGraderException)
    _replace(GenerateFeedback, _generate_feedback, NbGraderException)
    _replace(default.ExchangeCollect, _collect, ExchangeError)
    formgrader.escape_names()
