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

# In the place of the answer that a mark was given on.
UNKNOWN_ANSWER, OTHER_ANSWER = "unknown", "other"


@dataclass(frozen=True)
class Regrade:
    """The result before a run, which is kept until the instructor has been told of any change."""

    before: Result
    penalty: float  # for lateness, as it was last shown
    reasons: tuple[str, ...]


_REGRADE_FORM = TypeAdapter(Regrade)


def save_result(book: Gradebook, name: str, student: str, stored: StoredResult) -> None:
    if stored.result:
        stored = replace(stored, result=replace(stored.result, cells={}, helpers={}))
    text = STORED_FORM.dump_json(stored, exclude_defaults=True).decode()
    book.execute("INSERT OR REPLACE INTO set16_result VALUES (?, ?, ?)", name, student, text)


def answer_of(stored: StoredResult, key: CellKey) -> str:
    """What a mark or comment on a cell is about, in a form to compare.

    The automatic mark is part of it, since an answer may rest on a helper elsewhere. A task is
    about all of the work.
    """
    if stored.result is None or not (stored.result.answers or stored.conditions.work):
        return UNKNOWN_ANSWER
    notebook, grade_id = key
    digest = stored.result.answers.get(notebook, {}).get(grade_id, stored.conditions.work)
    return f"{digest}|{_marking(stored.result, key)}"


def given_on(submission: Submission, key: CellKey, row: GradeRow | CommentRow) -> str:
    return submission.reviews.get(row.id) or answer_of(submission.stored, key)


def _marking(result: Result, key: CellKey) -> str:
    for mark in result.marks:
        if mark.key == key:
            return f"{float(mark.auto or 0)} of {float(mark.points)}"
    return ""


def what_changed(answer: str, stored: StoredResult, key: CellKey) -> str:
    if answer == UNKNOWN_ANSWER:
        return "The answer may have changed"
    if answer.rpartition("|")[0] == answer_of(stored, key).rpartition("|")[0]:
        return "The automatic mark or the points have changed"
    return "The answer has changed"


def open_review(book: Gradebook, row: GradeRow | CommentRow, answer: str) -> None:
    book.execute("INSERT OR REPLACE INTO set16_review VALUES (?, ?, ?)", row.id, answer, row.given)
    book.execute("UPDATE grade SET needs_manual_grade = 1 WHERE id = ?", row.id)


def close_review(book: Gradebook, row_id: str) -> None:
    """The grade or comment now counts as given on the answer that is there."""
    book.execute("DELETE FROM set16_review WHERE row_id = ?", row_id)


def review_changed_answers(book: Gradebook, submission: Submission, new: StoredResult) -> None:
    """Flags what was given on an answer that `new` replaces, until that answer comes back."""
    old = submission.stored
    is_same_work = old.conditions.work == new.conditions.work
    if is_same_work and old.result and new.result and old.result.answers and new.result.answers:
        # Stock nbgrader's answers, or an earlier Set 16's, may have been digested in another way.
        old = replace(old, result=replace(old.result, answers=new.result.answers))
    for key, row in submission.given_by_hand():
        if is_same_work and isinstance(row, CommentRow) and row.id not in submission.reviews:
            continue
        answer = given_on(replace(submission, stored=old), key, row)
        if answer == answer_of(new, key):
            close_review(book, row.id)
        else:
            open_review(book, row, answer)


def unreported_regrades(book: Gradebook, name: str) -> dict[str, Regrade]:
    rows = book.rows("SELECT student_id, change FROM set16_change WHERE assignment = ?", name)
    return {student: _REGRADE_FORM.validate_json(text) for student, text in rows}


def note_regrade(book: Gradebook, name: str, student: str, regrade: Regrade) -> None:
    query = "SELECT change FROM set16_change WHERE assignment = ? AND student_id = ?"
    for (text,) in book.rows(query, name, student):
        first = _REGRADE_FORM.validate_json(text)
        regrade = replace(first, reasons=tuple(dict.fromkeys(first.reasons + regrade.reasons)))
    text = _REGRADE_FORM.dump_json(regrade, exclude_defaults=True).decode()
    book.execute("INSERT OR REPLACE INTO set16_change VALUES (?, ?, ?)", name, student, text)


def forget_regrades(book: Gradebook, name: str) -> None:
    book.execute("DELETE FROM set16_change WHERE assignment = ?", name)
