"""Lets marks that were held for the instructor count as they stand, or holds them again."""

from collections.abc import Sequence

from autograder.course.grades import Grade
from autograder.errors import Refusal
from autograder.operations.publish import publish
from autograder.operations.turn import working_on
from autograder.settings import Course


def accept(course: Course, name: str, students: Sequence[str], undo: bool = False) -> list[Grade]:
    """For these students, or for all. Returns the grades that it has changed."""
    if unknown := set(students).difference(course.students(name)):
        raise Refusal(f"There is no work on {name} by {', '.join(sorted(unknown))}.")
    with working_on(course, name) as (store, outputs):
        before = {grade.student.id: grade.held for grade in store.grades()}
        with store.book.transaction():
            for student in students or before:
                if undo:
                    store.undo_accepting(student)
                elif held := before[student]:
                    store.accept(student, {mark.hold.cause for mark in held if mark.hold})
        return [
            grade for grade in publish(store, outputs) if grade.held != before[grade.student.id]
        ]
