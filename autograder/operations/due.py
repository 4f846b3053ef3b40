"""Sets and shows an assignment's due date and extensions."""

from collections.abc import Sequence
from dataclasses import dataclass

from autograder.course import people, times
from autograder.course.deadlines import Deadlines
from autograder.errors import Refusal
from autograder.operations.publish import publish
from autograder.operations.turn import working_on
from autograder.settings import Course


@dataclass(frozen=True)
class Dates:
    deadlines: Deadlines
    late: list[str]


def due(course: Course, name: str, when: str = "", *students: str) -> Dates:
    """With `when`, which may be "none", it first sets the class's date or those students'."""
    with working_on(course, name) as (store, outputs):
        deadlines = Deadlines(store.book, name)
        if when:
            _change(deadlines, when, students)
        grades = publish(store, outputs)
    return Dates(deadlines, [grade.student.id for grade in grades if grade.lateness.is_late])


def _change(deadlines: Deadlines, when: str, students: Sequence[str]) -> None:
    try:
        time = None if when.lower() == "none" else times.read(when, deadlines.zone)
    except ValueError as error:
        raise Refusal(str(error)) from None
    if not students:
        deadlines.move(time, times.zone_in(when))
        return

    keys = [people.student_called(deadlines.book, typed) for typed in students]
    if time:
        if deadlines.due is None:
            name = deadlines.name
            raise Refusal(f"{name} has no due date to extend. Set one first: set16 due {name} WHEN")
        if time < deadlines.due:
            until = times.show(deadlines.due, deadlines.zone)
            raise Refusal(f"That is no extension: the class has until {until}.")
    for key in keys:
        deadlines.extend(key, time)
