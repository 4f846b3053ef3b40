"""The one writer of an assignment's results.

The stored result is written last, and marks the work as done. A run that is killed before then leaves work that the
next run does again, with the same outcome.
"""

import contextlib
import secrets
import time
from datetime import datetime

from autograder.batch.job import Graded
from autograder.course import Course, write
from autograder.marking.result import Outcome, Result
from autograder.notebooks.files import RECEIPTS
from autograder.notebooks.lesson import Assignment
from autograder.pages import feedback
from autograder.records import deadlines, results
from autograder.records.gradebook import Entry, Gradebook, Key
from autograder.records.ledger import Ledger
from autograder.records.standing import Standing, Status

PATIENCE = 0.5  # seconds between commits, each of which waits for the disk


class Writer:
    def __init__(self, course: Course, book: Gradebook, assignment: Assignment) -> None:
        self.course, self.book, self.assignment = course, book, assignment
        self.ledger = Ledger(book, assignment)
        self.entries = book.entries(assignment.name)
        self.warnings: list[str] = []
        self._pending: list[tuple[str, Result, Result | None]] = []
        self._committed = time.monotonic()
        lessons = "\n".join(
            part.source for lesson in assignment.lessons for part in lesson.parts if part.kind != "code"
        )
        # Formgrader serves the pictures that the lesson's text shows from each student's folder.
        self._pictures = {
            name: data
            for name, data in assignment.files.items()
            if name in lessons and name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".svg"))
        }

    def add(self, student: str, graded: Graded) -> None:
        name = self.assignment.name
        for file, content in {**graded.files, **(self._pictures if graded.files else {})}.items():
            write(self.course.autograded(student, name) / file, content)
        for path in self.course.autograded(student, name).glob("*.py"):
            if path.name not in graded.files:  # a helper file of an earlier attempt
                path.unlink()
        for notebook, body in graded.bodies.items():
            write(results.body_path(self.course, student, name, notebook), body)
        self._queue(student, graded.result, results.load(self.course, student, name))

    def keep(self, student: str, result: Result) -> None:
        """For work that needs no new run: sees that the gradebook still has its marks and its time."""
        entry = self.entries.get(student)
        if result.outcome is Outcome.GRADED:
            marks = {(sheet.name, mark.grade_id): mark.score for sheet in result.sheets for mark in sheet.marks}
            stored = entry and {key: grade.auto for key, grade in entry.grades.items()}
            if not entry or stored != marks or entry.timestamp != self._handed_in(student):
                self._queue(student, result, result)

    def _queue(self, student: str, result: Result, before: Result | None) -> None:
        self._pending.append((student, result, before))
        if time.monotonic() - self._committed > PATIENCE:
            self.commit()

    def _handed_in(self, student: str) -> datetime | None:
        try:
            return deadlines.handed_in(self.course, student, self.assignment.name)
        except ValueError as error:
            self.warnings.append(f"{student}: timestamp.txt is unclear. {error}")
            return None

    def commit(self) -> None:
        if not self._pending:
            return
        with self.book.transaction():
            for student, result, before in self._pending:
                entry = self.entries.get(student)
                if result.outcome is Outcome.GRADED:
                    self.ledger.record(student, result, self._handed_in(student), _changed(entry, before, result))
                elif entry:
                    self.ledger.withdraw(student, entry)
        for student, result, _ in self._pending:
            copy_receipts(self.course, student, self.assignment.name, RECEIPTS[:1], feedback=False)
            results.save(self.course, student, self.assignment.name, result)
        self._pending, self._committed = [], time.monotonic()

    def settle_penalties(self, standings: list[Standing]) -> None:
        """Puts the late penalties, which are worked out afresh at each reading, where nbgrader looks for them."""
        entries = self.book.entries(self.assignment.name)
        with self.book.transaction():
            deadlines.Deadlines(self.course, self.book, self.assignment.name).copy_extensions()
            for standing in standings:
                if standing.lines:
                    left = standing.penalty
                    for notebook, stored in entries[standing.student.id].penalties.items():
                        share = min(
                            left, sum(line.grade.score or 0 for line in standing.lines if line.notebook == notebook)
                        )
                        left -= share
                        if (stored or 0) != share:
                            self.ledger.set_penalty(standing.student.id, notebook, share or None)


def _changed(entry: Entry | None, before: Result | None, after: Result) -> set[Key]:
    """The cells with a manual mark or comment under which the work is no longer the same."""
    if entry is None or before is None:
        return set()
    old, new = (
        {(sheet.name, cell): work for sheet in result.sheets for cell, work in sheet.answers.items()}
        for result in (before, after)
    )
    by_hand = {key for key, grade in entry.grades.items() if grade.manual is not None} | entry.comments.keys()
    resubmitted = before.basis.work != after.basis.work
    return {key for key in by_hand if resubmitted and (key not in new or old.get(key) != new[key])}


def copy_receipts(course: Course, student: str, name: str, files: tuple[str, ...], feedback: bool) -> None:
    for file in files:
        source = course.submitted(student, name) / file
        target = (course.feedback if feedback else course.autograded)(student, name) / file
        if source.is_file() and not source.is_symlink() and source.stat().st_size < 1000:
            write(target, source.read_bytes())
        elif feedback and not target.exists():
            # nbgrader's release_feedback stops the whole class at a folder without them.
            write(target, secrets.token_hex(32) if "secret" in file else "")


def write_feedback(course: Course, assignment: Assignment, standing: Standing) -> None:
    if standing.status in (Status.MISSING, Status.NOT_GRADED):
        return
    student, name = standing.student.id, assignment.name
    for lesson in assignment.lessons:
        body = ""
        with contextlib.suppress(FileNotFoundError):
            body = results.body_path(course, student, name, lesson.name).read_text(encoding="utf-8")
        write(course.feedback(student, name) / f"{lesson.name}.html", feedback.page(assignment, lesson, standing, body))
    copy_receipts(course, student, name, RECEIPTS, feedback=True)
