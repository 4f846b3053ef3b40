"""Formgrader's lists, with the statuses and marks that every other view shows.

nbgrader's own fields are set as far as they go. The field `set16` has the words for formgrader.js.
"""

import functools
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from nbgrader.apps.api import NbGraderAPI
from nbgrader.utils import as_timezone

from autograder.assignment.outline import Outline
from autograder.compare.status import Status
from autograder.course.grades import Grade
from autograder.course.store import open_store
from autograder.errors import Refusal
from autograder.jupyter.door import course_of, is_enabled
from autograder.notebook.lesson import Role
from autograder.render.wording import number, review_note
from autograder.settings import Course

KINDS = ("code", "written", "task")
Row = dict[str, Any]


@dataclass(frozen=True)
class Marks:
    """The grades of one assignment, in the terms of nbgrader's API."""

    outline: Outline
    grades: dict[str, Grade]

    @functools.cached_property
    def _kinds(self) -> dict[tuple[str, str], str]:
        kinds = {}
        for question in self.outline.questions:
            kinds[question.key] = "code" if question.is_code else "written"
            if question.role not in (Role.ANSWER, Role.TEST):
                kinds[question.key] = "task"
        return kinds

    def scores(self, grade: Grade, notebook: str | None = None) -> Row:
        """Of the whole assignment, or of one notebook. `score` is after the late penalty."""
        row = {f"{kind}_score": 0.0 for kind in KINDS}
        for mark in grade.marks:
            if notebook in (None, mark.notebook):
                row[f"{self._kinds.get(mark.key, 'code')}_score"] += mark.score or 0.0
        penalty = grade.penalty if notebook is None else grade.penalty_shares().get(notebook, 0.0)
        row["score"] = sum(row.values()) - penalty
        return row

    def maxima(self) -> Row:
        row = {f"max_{kind}_score": 0.0 for kind in KINDS}
        for question in self.outline.questions:
            row[f"max_{self._kinds[question.key]}_score"] += question.points or 0.0
        return {**row, "max_score": self.outline.points}

    def averages(self, notebook: str) -> Row:
        final = [grade for grade in self.grades.values() if grade.total is not None]
        rows = [self.scores(grade, notebook) for grade in final]
        averages = {}
        for key in ("score", *(f"{kind}_score" for kind in KINDS)):
            averages[f"average_{key}"] = statistics.fmean([row[key] for row in rows] or [0.0])
        return averages

    def standing(self, grade: Grade, notebook: str | None = None) -> Row:
        reviews = [item for item in grade.reviews if notebook in (None, item.notebook)]
        marks = [mark for mark in grade.marks if notebook in (None, mark.notebook)]
        awaits = any(mark.score is None for mark in marks) or (grade.is_marked and grade.cause)
        return {
            **self.scores(grade, notebook),
            "needs_manual_grade": bool(awaits or reviews),
            "set16": words_for(grade),
        }


def words_for(grade: Grade) -> Row:
    notes = [grade.cause or grade.fault, review_note(grade)]
    if grade.penalty:
        notes.append(f"{number(grade.penalty)} taken off, as it was late.")
    elif grade.lateness.is_late:
        notes.append("It was late.")
    return {
        "status": str(grade.status),
        "is_marked": grade.is_marked,
        "is_final": grade.total is not None,
        "note": " ".join(filter(None, notes)).replace("`", ""),
    }


def _marks(course: Course, name: str, student: str | None = None) -> Marks:
    with open_store(course, name) as store:
        return Marks(store.outline, {grade.student.id: grade for grade in store.grades(student)})


def _submission_rows(api: Any, name: str, student: str | None) -> list[Row]:
    with open_store(course_of(api), name) as store:
        grades, submissions = store.grades(student), store.submissions(student)
    marks, rows = Marks(store.outline, {}), []
    maxima = marks.maxima()
    for grade in grades:
        if student is None and grade.status is Status.MISSING and not grade.cause:
            continue
        row = {
            "id": submissions[grade.student.id].id or None,
            "name": name,
            "student": grade.student.id,
            "first_name": grade.student.first_name,
            "last_name": grade.student.last_name,
            "timestamp": None,
            "display_timestamp": None,
            "submitted": grade.status is not Status.MISSING,
            "autograded": grade.is_marked,
        }
        if time := grade.lateness.handed_in:
            shown = as_timezone(time, api.timezone).strftime(api.timestamp_format)
            row.update(timestamp=time.isoformat(), display_timestamp=shown)
        rows.append(row | maxima | marks.standing(grade))
    return rows


def _correct_notebooks(rows: Iterable[Row], marks: Marks) -> None:
    for row in rows:
        grade = marks.grades[row["student"]]
        row.update(marks.standing(grade, row["name"]))
        row["flagged"] = bool(row["flagged"]) or any(
            review.notebook == row["name"] for review in grade.reviews
        )


def _correct_totals(api: Any, rows: Sequence[Row], student: str | None) -> None:
    """A student's total over the term is that of their final marks."""
    course = course_of(api)
    assignments = [_marks(course, name, student) for name in api.get_source_assignments()]
    for row in rows:
        grades = [marks.grades[row["id"]] for marks in assignments if row["id"] in marks.grades]
        row["score"] = sum(grade.total or 0.0 for grade in grades)
        row["max_score"] = sum(marks.outline.points for marks in assignments)


# Each takes the place of the method of NbGraderAPI that has its name, which it gets as `stock`.


def get_submissions(stock: Callable[..., Any], api: Any, assignment_id: str) -> list[Row]:
    return _submission_rows(api, assignment_id, None)


def get_submission(
    stock: Callable[..., Any], api: Any, assignment_id: str, student_id: str, **known: Any
) -> Row:
    return _submission_rows(api, assignment_id, student_id)[0]


def get_autograded_students(stock: Callable[..., Any], api: Any, assignment_id: str) -> set[str]:
    grades = _marks(course_of(api), assignment_id).grades
    return {student for student, grade in grades.items() if grade.is_marked}


def get_notebook_submissions(
    stock: Callable[..., Any], api: Any, assignment_id: str, notebook_id: str
) -> list[Row]:
    rows, marks = stock(api, assignment_id, notebook_id), _marks(course_of(api), assignment_id)
    if not rows and any(grade.is_marked for grade in marks.grades.values()):
        raise Refusal(f"autograded/ has no {notebook_id}.ipynb to show. Run `set16 grade`.")
    _correct_notebooks(rows, marks)
    return rows


def get_student_notebook_submissions(
    stock: Callable[..., Any], api: Any, student_id: str, assignment_id: str
) -> list[Row]:
    rows = stock(api, student_id, assignment_id)
    _correct_notebooks(rows, _marks(course_of(api), assignment_id, student_id))
    return rows


def get_students(stock: Callable[..., Any], api: Any) -> list[Row]:
    rows = stock(api)
    _correct_totals(api, rows, None)
    return rows


def get_student(stock: Callable[..., Any], api: Any, student_id: str, **known: Any) -> Row | None:
    row = stock(api, student_id, **known)
    if row:
        _correct_totals(api, [row], student_id)
    return row


def get_notebooks(stock: Callable[..., Any], api: Any, assignment_id: str) -> list[Row]:
    rows, marks = stock(api, assignment_id), _marks(course_of(api), assignment_id)
    for row in rows:
        row.update(marks.averages(row["name"]))
    return rows


def _replace(ours: Callable[..., Any]) -> None:
    stock = getattr(NbGraderAPI, ours.__name__)

    @functools.wraps(stock)
    def method(api: Any, *arguments: Any, **options: Any) -> Any:
        if is_enabled(api):
            return ours(stock, api, *arguments, **options)
        return stock(api, *arguments, **options)

    setattr(NbGraderAPI, ours.__name__, method)


def install() -> None:
    _replace(get_submissions)
    _replace(get_submission)
    _replace(get_autograded_students)
    _replace(get_notebook_submissions)
    _replace(get_student_notebook_submissions)
    _replace(get_students)
    _replace(get_student)
    _replace(get_notebooks)
