"""Gives stock nbgrader's commands, and Formgrader, the same engine as `set16`.

Before any preprocessor runs, nbgrader has picked files by their exact names and copied them along their links, one
student at a time. So this replaces the `start` of its four converters and of `collect`, for those courses whose
config asks for it. The rest are plug-ins.
"""

import contextlib
import difflib
import fnmatch
import functools
import os
import sqlite3
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, GenerateSolution, NbGraderException
from nbgrader.exchange import ExchangeError, default
from nbgrader.plugins import ExportPlugin
from nbgrader.utils import notebook_hash
from traitlets import Bool
from traitlets.config import Configurable

from autograder import formgrader
from autograder.course import Course, write
from autograder.errors import GraderFault, Refusal
from autograder.notebooks.files import printable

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


def _generate_solution(converter: Any, course: Course, name: str) -> None:
    from autograder.building.build import build

    build(course, name, worked=True)
    converter.log.info("The worked solution is in %s", course.solutions(name))


def _autograde(converter: Any, course: Course, name: str) -> None:
    from autograder.batch.job import Job
    from autograder.batch.run import grade_class, on_this_machine
    from autograder.building.build import build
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
            item for item in standings(course, book, assignment) if _is_asked_for(item.student.id, converter.coursedir)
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
        course, name, lambda student: _is_asked_for(student, collector.coursedir) and safe_id(student) not in kept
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
        course, pattern = _course(step, step.coursedir), step.coursedir.assignment_id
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


class List(default.ExchangeList):
    def ensure_root(self) -> None:
        """Until the course's own exchange exists, Formgrader offers no Release button."""
        if Path(self.root).parent == Path(self.coursedir.root):
            with contextlib.suppress(OSError):
                Path(self.root).mkdir(exist_ok=True)
        super().ensure_root()


class ReleaseAssignment(default.ExchangeReleaseAssignment):
    def ensure_root(self) -> None:
        """nbgrader needs a folder that all can write to. Sticky, it lets nobody put their own course in our place."""
        super().ensure_root()
        with contextlib.suppress(PermissionError):  # It is an administrator's.
            os.chmod(self.root, os.stat(self.root).st_mode | stat.S_ISVTX)


class ReleaseFeedback(default.ExchangeReleaseFeedback):
    """A student finds a page by the name that their notebook has, and sees none unless all their notebooks have one."""

    def copy_files(self) -> None:
        course, name = _course(self, self.coursedir), self.coursedir.assignment_id
        for folder in sorted(course.feedback().glob(f"*/{name}")):
            student, pages = folder.parent.name, {page.stem: page for page in sorted(folder.glob("*.html"))}
            if not (pages and _is_asked_for(student, self.coursedir)):
                continue
            try:
                secret = (folder / "submission_secret.txt").read_text(encoding="utf-8")
            except (OSError, ValueError):
                secret = ""
            if not secret:
                self.log.warning("%s did not hand in through the exchange, and cannot fetch.", printable(student))
                continue
            theirs = {path.stem for path in course.submitted(student, folder.name).glob("*.ipynb")}
            unclaimed = {stem: page for stem, page in pages.items() if stem not in theirs} or pages
            for stem in theirs | pages.keys():
                page = pages.get(stem) or unclaimed[difflib.get_close_matches(stem, unclaimed, 1, 0)[0]]
                target = Path(
                    self.dest_path,
                    f"{notebook_hash(secret=secret, notebook_id=os.fsencode(stem).decode(errors='replace'))}.html",
                )
                write(target, page.read_bytes())
                target.chmod(0o644)  # Only those who know its name can reach it.
            self.log.info("Released feedback on %s for %s", folder.name, printable(student))


class Export(ExportPlugin):
    """`nbgrader export` with its usual columns and a status. Work that has no final mark is left empty, not zero."""

    def _stored(self, gradebook: Any, name: str) -> Iterator[list[Any]]:
        """The rows of an assignment that Set 16 cannot build, such as one whose source has gone."""
        from autograder.records.standing import Status

        assignment = gradebook.find_assignment(name)
        submissions = {item.student_id: item for item in assignment.submissions}
        for who in gradebook.students:
            if who.id in map(str, self.student) or not self.student:
                item = submissions.get(who.id)
                status = Status.MISSING if not item else Status.AWAITING if item.needs_manual_grade else Status.GRADED
                marks: list[float | None] = [None] * 3
                if item and status is Status.GRADED:
                    marks = [
                        item.score,
                        item.late_submission_penalty,
                        max(0.0, item.score - item.late_submission_penalty),
                    ]
                names = [who.id, who.last_name, who.first_name, who.email]
                yield [name, assignment.duedate, item and item.timestamp, *names, *marks, assignment.max_score, status]

    def export(self, gradebook: Any) -> None:
        from autograder.building.build import build
        from autograder.platforms.tables import write_csv
        from autograder.records.gradebook import Gradebook
        from autograder.records.standing import standings

        course = _course(self, self.parent.coursedir)
        wanted = [str(name) for name in self.assignment]
        rows: list[list[Any]] = [[*EXPORT_COLUMNS.split(), "score", "max_score", "status"]]
        for name in sorted(item.name for item in gradebook.assignments if item.name in wanted or not wanted):
            try:
                with course.locked(self.log.info):
                    assignment = build(course, course.assignments(name)[0]).assignment
            except Refusal as error:
                if gradebook.assignment_submissions(name):
                    self.log.warning("The marks of %s are exported as the gradebook has them. %s", name, error)
                    rows += self._stored(gradebook, name)
                continue
            with Gradebook(course) as book:
                for item in standings(course, book, assignment):
                    who, final = item.student, item.total is not None
                    if who.id in map(str, self.student) or not self.student:
                        marks = (
                            [float(item.earned), float(item.penalty), float(item.total or 0)] if final else [None] * 3
                        )
                        names = [who.id, who.last_name, who.first_name, who.email]
                        rows.append([name, book.due(name), item.timestamp, *names, *marks, item.maximum, item.status])
        write_csv(Path(self.to or "grades.csv"), rows)
        self.log.info("Exported grades to %s", self.to or "grades.csv")
