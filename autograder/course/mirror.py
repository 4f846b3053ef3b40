"""Keeps nbgrader's rows in line with the stored results, for Formgrader and nbgrader's API.

Automatic marks, times and penalties are written there, and never read back as marks.
"""

import uuid

from autograder.compare.status import Status
from autograder.course.freshness import STOCK
from autograder.course.gradebook import Gradebook, stored_time
from autograder.course.grades import Grade
from autograder.course.questions import question_ids
from autograder.course.results import close_review
from autograder.course.submissions import Submission, read_submissions
from autograder.engine.result import Result

NO_RESPONSE = "No response."
ADD_NOTEBOOK = """INSERT OR IGNORE INTO submitted_notebook (id, notebook_id, assignment_id, flagged)
                  VALUES (?, ?, ?, 0)"""
ADD_GRADE = """INSERT OR IGNORE INTO grade (id, cell_id, notebook_id, needs_manual_grade)
               VALUES (?, ?, ?, 1)"""
ADD_COMMENT = "INSERT OR IGNORE INTO comment (id, cell_id, notebook_id) VALUES (?, ?, ?)"
ITS_NOTEBOOKS = "notebook_id IN (SELECT id FROM submitted_notebook WHERE assignment_id = ?)"


def remove_submission(book: Gradebook, submission_id: str) -> None:
    book.execute(f"DELETE FROM grade WHERE {ITS_NOTEBOOKS}", submission_id)
    book.execute(f"DELETE FROM comment WHERE {ITS_NOTEBOOKS}", submission_id)
    book.execute("DELETE FROM submitted_notebook WHERE assignment_id = ?", submission_id)
    book.execute("DELETE FROM submitted_assignment WHERE id = ?", submission_id)


class Mirror:
    """Its methods are called inside a transaction, with a submission that was read there."""

    def __init__(self, book: Gradebook, name: str) -> None:
        self.book = book
        self.name = name
        self.ids = question_ids(book, name)

    def show(self, grade: Grade, submission: Submission) -> None:
        result, student = submission.stored.result, grade.student.id
        if result is None:
            return
        for row_id in submission.settled_reviews:
            close_review(self.book, row_id)
        if grade.status is Status.MISSING or result.status is Status.UNGRADABLE:
            if submission.stored.conditions.mode != STOCK:  # Those rows are not ours to take back.
                self._withdraw(submission)
        else:
            if not self._has_every_row(submission):
                self._add_rows(student)
                submission = read_submissions(self.book, self.name, student)[student]
            self._show_marks(grade, result, submission)
            self._show_lateness(grade, submission)

    def _withdraw(self, submission: Submission) -> None:
        """nbgrader takes any row for a mark, so the rows go unless a person has added to them."""
        if not submission.holds_facts():
            if submission.id:
                remove_submission(self.book, submission.id)
            return
        for row in submission.grades.values():
            if row.auto is not None or not row.needs_manual_grade:
                self.book.put("grade", {"id": row.id}, auto_score=None, needs_manual_grade=True)

    def _has_every_row(self, submission: Submission) -> bool:
        return (
            bool(submission.id)
            and submission.notebooks.keys() == self.ids.notebooks.keys()
            and submission.grades.keys() == self.ids.graded.keys()
            and submission.comments.keys() == self.ids.commented.keys()
        )

    def _add_rows(self, student: str) -> None:
        book = self.book
        book.put("student", {"id": student})
        key = {"assignment_id": book.assignment_id(self.name), "student_id": student}
        submission_id = book.put("submitted_assignment", key)
        notebook_ids = {}
        for notebook, notebook_id in self.ids.notebooks.items():
            book.execute(ADD_NOTEBOOK, uuid.uuid4().hex, notebook_id, submission_id)
            key = {"notebook_id": notebook_id, "assignment_id": submission_id}
            notebook_ids[notebook] = book.put("submitted_notebook", key)
        for insert, cell_ids in [(ADD_GRADE, self.ids.graded), (ADD_COMMENT, self.ids.commented)]:
            for (notebook, _), cell_id in cell_ids.items():
                book.execute(insert, uuid.uuid4().hex, cell_id, notebook_ids[notebook])

    def _show_marks(self, grade: Grade, result: Result, submission: Submission) -> None:
        for mark in grade.marks or map(submission.with_given, result.marks):
            row = submission.grades.get(mark.key)
            if row is None:  # The cell has been removed since.
                continue
            auto = None if mark.hold else mark.auto
            if not row.given and (mark.manual is not None or mark.extra):
                auto = mark.score  # It was given on another copy of a group's work.
            if auto is None and not mark.points and row.extra:
                auto = 0.0  # nbgrader counts extra credit only on top of a score.
            awaits = auto is None and row.manual is None and mark.points > 0
            needs_person = awaits or row.id in submission.reviews
            if (row.auto, bool(row.needs_manual_grade)) != (auto, needs_person):
                values = {"auto_score": auto, "needs_manual_grade": needs_person}
                self.book.put("grade", {"id": row.id}, **values)
        for (notebook, grade_id), comment in submission.comments.items():
            answer = result.answers.get(notebook, {}).get(grade_id)
            text = NO_RESPONSE if answer == "" else None
            if answer is not None and comment.auto != text:
                self.book.put("comment", {"id": comment.id}, auto_comment=text)

    def _show_lateness(self, grade: Grade, submission: Submission) -> None:
        if not grade.marks:
            return
        if submission.timestamp != grade.lateness.handed_in:
            timestamp = stored_time(grade.lateness.handed_in)
            self.book.put("submitted_assignment", {"id": submission.id}, timestamp=timestamp)
        if submission.extension != grade.lateness.extension:
            self.book.set_extension(self.name, grade.student.id, grade.lateness.extension)
        for notebook, share in grade.penalty_shares().items():
            row = submission.notebooks.get(notebook)
            if row and (row.penalty or 0) != share:
                penalty = share or None
                self.book.put("submitted_notebook", {"id": row.id}, late_submission_penalty=penalty)
