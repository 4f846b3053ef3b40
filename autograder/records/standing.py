"""Where each student stands in an assignment. Pages, tables and exports all read this, so they agree."""

import enum
from dataclasses import dataclass, field
from datetime import datetime

from autograder.course import Course
from autograder.errors import Ungradable
from autograder.marking.result import Mark, Outcome, Result
from autograder.notebooks import files
from autograder.notebooks.lesson import Assignment
from autograder.records import results
from autograder.records.deadlines import Deadlines
from autograder.records.gradebook import Entry, Grade, Gradebook, Key, Student


class Status(enum.StrEnum):
    GRADED = "graded"
    AWAITING = "awaiting a mark"
    UNGRADABLE = "could not grade"
    NOT_GRADED = "not graded yet"  # or the work or the assignment has changed since
    MISSING = "missing"


@dataclass(frozen=True, slots=True)
class Line:
    """One graded cell of one student."""

    notebook: str
    grade_id: str
    points: float
    grade: Grade
    mark: Mark | None


@dataclass(frozen=True)
class Standing:
    student: Student
    status: Status
    maximum: float
    cause: str = ""
    lines: tuple[Line, ...] = ()
    comments: dict[Key, str] = field(default_factory=dict)
    notes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # repairs, by notebook
    timestamp: datetime | None = None
    seconds_late: float = 0.0  # 1 where a platform says only that it was late
    penalty: float = 0.0

    @property
    def earned(self) -> float:
        """The marks given so far, before any penalty."""
        return sum(line.grade.score or 0 for line in self.lines)

    @property
    def total(self) -> float | None:
        """The final mark, if there is one. Nothing else may leave the course as a mark."""
        return self.earned - self.penalty if self.status is Status.GRADED else None

    @property
    def to_review(self) -> list[Line]:
        """Manual marks under which the answer has changed."""
        return [line for line in self.lines if line.grade.needs_review and line.grade.manual is not None]


def work_digest(course: Course, student: str, name: str) -> str:
    try:
        return files.digest(files.read_folder(course.submitted(student, name), course.limits))
    except Ungradable as error:
        return str(error)


def standings(course: Course, book: Gradebook, assignment: Assignment, just_graded: bool = False) -> list[Standing]:
    """Everyone on the roster or with a submission, by id. `just_graded` spares reading their files again."""
    name, roster = assignment.name, book.students()
    entries, submitted = book.entries(name), set(course.students(name))
    deadlines = Deadlines(course, book, name)
    found = []
    for key in sorted({*roster, *submitted}):
        student, result = roster.get(key, Student(key)), results.load(course, key, name)
        stale = (
            result is not None
            and key in submitted
            and (
                result.basis.assignment != assignment.fingerprint
                or (not just_graded and result.basis.work != work_digest(course, key, name))
            )
        )
        if key not in submitted and key not in entries:
            found.append(Standing(student, Status.MISSING, assignment.points))
        elif stale or (key not in entries and (result is None or result.outcome is Outcome.GRADED)):
            found.append(Standing(student, Status.NOT_GRADED, assignment.points, "Run `set16 grade`."))
        else:
            found.append(_standing(student, assignment, entries.get(key), result, deadlines))
    return found


def _standing(
    student: Student, assignment: Assignment, entry: Entry | None, result: Result | None, deadlines: Deadlines
) -> Standing:
    if result and result.outcome is not Outcome.GRADED:
        receipt = deadlines.register.receipts.get(student.id)
        left_behind = receipt.problem if receipt and result.basis.work == files.digest({}) else ""
        return Standing(student, Status.UNGRADABLE, assignment.points, left_behind or result.cause)
    assert entry
    sheets = result.sheets if result else ()
    marks = {(sheet.name, mark.grade_id): mark for sheet in sheets for mark in sheet.marks}
    lines = tuple(
        Line(*key, part.points, entry.grades.get(key, Grade()), marks.get(key))
        for lesson in assignment.lessons
        for part in lesson.parts
        if part.points is not None
        for key in [(lesson.name, part.grade_id)]
    )
    awaiting = any(line.grade.score is None and line.points > 0 for line in lines)
    timestamp, late = deadlines.lateness(student.id, entry)
    earned = sum(line.grade.score or 0 for line in lines)
    penalties = {deadlines.penalty(student.id, earned, assignment.points, time) for time in {late.least, late.most}}
    # Where the time is unknown and would change the mark, the mark waits for the instructor.
    unsure = len(penalties) > 1
    return Standing(
        student,
        Status.AWAITING if awaiting or unsure else Status.GRADED,
        assignment.points,
        late.doubt if unsure else "",
        lines=lines,
        comments=entry.comments,
        notes={sheet.name: sheet.notes for sheet in sheets if sheet.notes},
        timestamp=timestamp,
        seconds_late=late.least,
        penalty=min(penalties),
    )
