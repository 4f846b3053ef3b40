"""What nbgrader's converters and exchange steps do in a Set 16 course, for one assignment."""

import functools
from typing import Any

from autograder.compare.status import Status
from autograder.course.attempts import Collected
from autograder.course.gradebook import Gradebook
from autograder.course.people import safe_id
from autograder.disk import printable
from autograder.engine.pool import on_this_machine
from autograder.errors import Refusal
from autograder.jupyter.door import Set16, is_asked_for
from autograder.lms.exchange import Send
from autograder.operations import feedback
from autograder.operations.build import build
from autograder.operations.collect import collect as collect_work
from autograder.operations.grade import Options, grade
from autograder.operations.release import release_to_exchange
from autograder.render.wording import by_cause, by_doubt, describe_change, held_work, problems
from autograder.sandbox.confine import mode_for_submissions
from autograder.settings import Course


def _warn(step: Any, text: str) -> None:
    step.log.warning("%s", printable(text))


def generate_assignment(step: Any, course: Course, name: str) -> None:
    build(course, name)
    step.log.info("Built %s", course.release(name))


def generate_solution(step: Any, course: Course, name: str) -> None:
    build(course, name, worked=True)
    step.log.info("The worked solution is in %s", course.solutions(name))


def autograde(step: Any, course: Course, name: str) -> None:
    wanted = functools.partial(is_asked_for, step.coursedir)
    students = set(filter(wanted, course.students(name)))
    if not students:
        pattern = course.submitted(step.coursedir.student_id, name)
        raise Refusal(f"No submissions were matched by {pattern}")
    if not step.create_student:
        with Gradebook(course) as book:
            if unknown := students - book.students().keys():
                raise Refusal(f"No student with ID '{min(unknown)}' exists in the database")

    unconfined = Set16(parent=step).unconfined
    mode = mode_for_submissions(unconfined, course.root, option="c.Set16.unconfined = True")
    (batch,) = grade(course, [name], Options(mode, on_this_machine(), step.force, wanted=wanted))
    for change in batch.changes:
        _warn(step, f"Changed: {describe_change(name, change)}")
    causes = []
    for item in batch.grades:
        if item.student.id in students:
            if item.fault or item.status is Status.UNGRADABLE:
                causes.append(item.fault or item.cause)
            for line in problems(name, item):
                _warn(step, line)
    for line in held_work(name, [item for item in batch.grades if item.student.id in students]):
        _warn(step, line)
    kept = len(students) - batch.ran
    step.log.info("Autograded %s: %d ran, %d needed no new run", name, batch.ran, kept)
    if len(causes) == len(students) == 1:
        raise Refusal(f"It could not be graded. {causes[0]}")
    if batch.faults or len(causes) == len(students):
        raise Refusal(f"{len(causes)} of {len(students)} submissions could not be graded.")


def _warn_of_held_back(step: Any, done: feedback.Feedback) -> None:
    for cause, students in by_cause(done.held_back).items():
        _warn(step, f"Held back, {cause}: {', '.join(students)}")


def generate_feedback(step: Any, course: Course, name: str) -> None:
    done = feedback.write_pages(course, name, functools.partial(is_asked_for, step.coursedir))
    _warn_of_held_back(step, done)
    if not done.ready and not any(item.status is Status.AWAITING for item in done.held_back):
        raise Refusal(f"There is no autograded work on {name} to give feedback on.")
    step.log.info("Wrote the feedback for %s", name)


def release_assignment(step: Any, course: Course, name: str, send: Send) -> None:
    release_to_exchange(course, name, send)


def release_feedback(step: Any, course: Course, name: str, send: Send) -> None:
    wanted = functools.partial(is_asked_for, step.coursedir)
    done = feedback.return_to_exchange(course, name, wanted, send)
    _warn_of_held_back(step, done)
    for student in done.unsent:
        _warn(step, f"{student} did not hand in through the exchange, and cannot fetch.")


def collect(step: Any, course: Course, name: str) -> None:
    kept = set() if step.update or step.before_duedate else set(course.students(name))

    def wanted(student: str) -> bool:
        return is_asked_for(step.coursedir, student) and safe_id(student) not in kept

    found = collect_work(course, name, wanted=wanted)
    for problem in found.unplaced:
        _warn(step, problem)
    for student, cause in found.problems.items():
        _warn(step, f"{student}: {cause}")
    for title, students in by_doubt(found.grades).items():
        _warn(step, f"{title}: {', '.join(students)}")
    new, updated = found.whose_work_is(Collected.NEW), found.whose_work_is(Collected.REPLACED)
    step.log.info("Collected %s: %d new, %d updated", name, len(new), len(updated))
    if kept:
        step.log.info("Work that was collected before stays. Use --update to take newer work.")
