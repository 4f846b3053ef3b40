"""Stores a result, and with it what that means for the marks and comments that a person gave."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from autograder.assignment.outline import CellKey
from autograder.course.gradebook import Gradebook
from autograder.course.submissions import (
    STORED_FORM,
    CommentRow,
    GradeRow,
    StoredResult,
    Submission,
)
from autograder.engine.result import Result

UNKNOWN_ANSWER = "unknown"


@dataclass(frozen=True)
class Regrade:
    """The result before a change of marks, which is kept until the instructor has been told."""

    before: Result
    reasons: tuple[str, ...]


_REGRADE_FORM = TypeAdapter(Regrade)


def save_result(book: Gradebook, name: str, student: str, stored: StoredResult) -> None:
    if stored.result:
        stored = replace(stored, result=replace(stored.result, cells={}, helpers={}))
    text = STORED_FORM.dump_json(stored, exclude_defaults=True).decode()
    book.execute("INSERT OR REPLACE INTO set16_result VALUES (?, ?, ?)", name, student, text)


def _answer(stored: StoredResult, key: CellKey) -> str:
    """What a mark or comment on a cell is about, in a form to compare.

    The automatic mark is part of it, since an answer may rest on a helper elsewhere. A task is
    about all of the work.
    """
    if stored.result is None or not (stored.result.answers or stored.conditions.work):
        return UNKNOWN_ANSWER
    notebook, grade_id = key
    digest = stored.result.answers.get(notebook, {}).get(grade_id, stored.conditions.work)
    scores = [mark.auto for mark in stored.result.marks if mark.key == key]
    return f"{digest} {scores}"


def open_review(book: Gradebook, row: GradeRow | CommentRow, answer: str) -> None:
    book.execute("INSERT OR REPLACE INTO set16_review VALUES (?, ?, ?)", row.id, answer, row.given)
    book.execute("UPDATE grade SET needs_manual_grade = 1 WHERE id = ?", row.id)


def close_review(book: Gradebook, row_id: str) -> None:
    """The grade or comment now counts as given on the answer that is there."""
    book.execute("DELETE FROM set16_review WHERE row_id = ?", row_id)


def review_changed_answers(book: Gradebook, submission: Submission, new: StoredResult) -> None:
    """Flags what was given on an answer that `new` replaces, until that answer comes back."""
    old = submission.stored
    if old.conditions.work == new.conditions.work:
        return
    for key, row in submission.given_by_hand():
        given_on = submission.reviews.get(row.id) or _answer(old, key)
        if given_on == _answer(new, key):
            close_review(book, row.id)
        else:
            open_review(book, row, given_on)


def unreported_regrades(book: Gradebook, name: str) -> dict[str, Regrade]:
    rows = book.rows("SELECT student_id, change FROM set16_change WHERE assignment = ?", name)
    return {student: _REGRADE_FORM.validate_json(text) for student, text in rows}


def note_regrade(book: Gradebook, name: str, student: str, regrade: Regrade) -> None:
    query = "SELECT change FROM set16_change WHERE assignment = ? AND student_id = ?"
    for (text,) in book.rows(query, name, student):
        first = _REGRADE_FORM.validate_json(text)
        regrade = Regrade(first.before, tuple(dict.fromkeys(first.reasons + regrade.reasons)))
    text = _REGRADE_FORM.dump_json(regrade, exclude_defaults=True).decode()
    book.execute("INSERT OR REPLACE INTO set16_change VALUES (?, ?, ?)", name, student, text)


def forget_regrades(book: Gradebook, name: str) -> None:
    book.execute("DELETE FROM set16_change WHERE assignment = ?", name)
