"""`set16 roster` and `set16 due`."""

from pathlib import Path

from autograder.building.build import build
from autograder.commands.lists import say_list
from autograder.commands.returning import settle
from autograder.commands.terminal import say
from autograder.course import Course
from autograder.errors import Refusal
from autograder.platforms import classlist
from autograder.platforms.roster import enrol
from autograder.records import moments, people
from autograder.records.deadlines import Deadlines
from autograder.records.gradebook import Gradebook


def roster(course: Course, file: Path) -> None:
    listed = classlist.read(file)
    with course.locked(say), Gradebook(course) as book:
        done = enrol(course, book, listed)
    count = len(done.added + done.known)
    say(f"{file}: {count} student{'s' * (count != 1)}, of whom {len(done.known)} were in the course already.")
    say_list("Added", done.added)
    say_list("Matched with work already collected", [f"{new} (was {old})" for old, new in done.renamed.items()])
    say_list("In the course but not in this file, and kept", done.others, "yellow")


def _change(deadlines: Deadlines, when: str, student: str | None) -> None:
    try:
        moment = None if when.lower() == "none" else moments.read(when, deadlines.zone)
    except ValueError as error:
        raise Refusal(str(error)) from None
    if student is None:
        return deadlines.move(moment, moments.zone_in(when))
    known = people.everyone(deadlines.course, deadlines.book)
    if not (found := people.identify([people.Person((student,))], known)):
        raise Refusal(f"There is no student {student!r}. Add them with `set16 roster`, or collect their work, first.")
    if moment and deadlines.due is None:
        raise Refusal(f"{deadlines.name} has no due date to extend. Set one first: set16 due {deadlines.name} WHEN")
    if moment and deadlines.due and moment < deadlines.due:
        raise Refusal(f"That is no extension: the class has until {moments.show(deadlines.due, deadlines.zone)}.")
    deadlines.extend(found[0], moment)


def due(course: Course, name: str, when: str, student: str | None = None) -> None:
    (name,) = course.assignments(name)
    with course.locked(say):
        build(course, name)
        with Gradebook(course) as book:
            deadlines = Deadlines(course, book, name)
            if when:
                _change(deadlines, when, student)
        _, found = settle(course, name)
    if deadlines.due is None:
        return say(f"{name} has no due date.")
    say(f"{name} is due {moments.show(deadlines.due, deadlines.zone)}. {deadlines.describe_policy()}")
    extensions = [f"{key}: {moments.show(end, deadlines.zone)}" for key, end in deadlines.register.extensions.items()]
    say_list("Extensions", extensions, separator="\n  ")
    say_list("Late", [item.student.id for item in found if item.seconds_late])
