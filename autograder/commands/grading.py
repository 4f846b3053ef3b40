"""`set16 grade`."""

import time

from rich import box
from rich.table import Table

from autograder.batch.job import Job
from autograder.batch.run import Batch, Mapper, grade_class
from autograder.batch.writer import write_feedback
from autograder.building.build import build
from autograder.commands.terminal import console, near, progress, say
from autograder.course import Course, write
from autograder.notebooks.files import printable
from autograder.pages import report
from autograder.pages.markup import number
from autograder.records.standing import Standing, Status
from autograder.sandbox.confine import Mode

MOST_ROWS = 100


def grade(course: Course, names: list[str], mode: Mode, mapper: Mapper, force: bool = False) -> bool:
    """Tells whether the batch was finished, with no fault of the grader's."""
    began = time.monotonic()
    batches: dict[str, Batch] = {}
    with course.locked(say):
        for name in names:
            if not (students := course.students(name)):
                continue
            job = Job(build(course, name).assignment, course.limits, mode)
            with progress(f"Grading {name}", len(students)) as advance:
                batch = batches[name] = grade_class(course, job, students, mapper, force, advance)
            for standing in batch.standings:
                write_feedback(course, job.assignment, standing)
            write(course.report(name), report.page(course, job.assignment, batch.standings, batch.warnings))
    if not batches:
        where = near(course.submitted("STUDENT", names[0] if len(names) == 1 else "ASSIGNMENT"))
        say(f"There is nothing to grade. Take work in with `set16 collect`, or put it in {where}.")
        return True
    _show_marks(batches)
    _show_exceptions(batches)
    ran = sum(batch.ran for batch in batches.values())
    others = sum(item.status is not Status.MISSING for batch in batches.values() for item in batch.standings) - ran
    kept = f"; {others} needed no new run" if others > 0 else ""
    say(f"Graded {ran} submission{'s' * (ran != 1)}, {mode}, in {time.monotonic() - began:.1f} s{kept}.")
    say(f"Feedback pages: {near(course.feedback('STUDENT', 'ASSIGNMENT'))}")
    for name in batches:
        say(f"Class report: {near(course.report(name))}")
    return not any(batch.faults for batch in batches.values())


def _cell(standing: Standing) -> str:
    if standing.total is None:
        return standing.status
    return number(standing.total) + (" (late)" if standing.seconds_late else "")


def _show_marks(batches: dict[str, Batch]) -> None:
    columns = {name: {item.student.id: item for item in batch.standings} for name, batch in batches.items()}
    students = sorted({student for column in columns.values() for student in column})
    table = Table(box=box.SIMPLE, show_footer=True)
    table.add_column("student", "mean", overflow="fold")
    for name, column in columns.items():
        totals = [item.total for item in column.values() if item.total is not None]
        maximum = number(next(iter(column.values())).maximum)
        table.add_column(f"{name} /{maximum}", number(sum(totals) / len(totals)) if totals else "", justify="right")
    for student in students[:MOST_ROWS]:
        cells = (_cell(column[student]) if student in column else Status.MISSING for column in columns.values())
        table.add_row(printable(student), *cells)
    if len(students) > MOST_ROWS:
        table.add_row(f"and {len(students) - MOST_ROWS} more")
    console.print(table)


def _show_exceptions(batches: dict[str, Batch]) -> None:
    for name, batch in batches.items():
        for item in batch.standings:
            if item.status is Status.UNGRADABLE:
                say(f"Could not grade {item.student.id}, {name}: {item.cause}".replace("\n", " "), "red")
            if changed := ", ".join(line.grade_id for line in item.to_review):
                say(f"{item.student.id}, {name}: the answer has changed under your mark for {changed}.", "yellow")
        for warning in batch.warnings:
            say(f"{name}, {warning}", "yellow")
