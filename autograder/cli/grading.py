"""`set16 grade` and `accept`."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.table import Table

from autograder.cli.terminal import console, near, refuse_together, say, say_list
from autograder.compare.status import Status
from autograder.course.grades import Grade
from autograder.disk import printable
from autograder.errors import Refusal
from autograder.operations.accept import accept
from autograder.operations.grade import Batch, Options, grade
from autograder.render.wording import (
    count,
    describe_change,
    final_mark,
    held_work,
    number,
    problems,
)
from autograder.sandbox.confine import Mode
from autograder.settings import Course

MOST_ROWS = 100


def show_grade(course: Course, names: Sequence[str], options: Options) -> bool:
    """Tells whether the batch was finished, with no fault of the grader's."""
    began = time.monotonic()
    refusals: list[Refusal] = []
    batches = grade(course, names, replace(options, refused=refusals.append))
    if batches:
        show_batches(course, batches, options.mode, time.monotonic() - began, options.dry_run)
    elif not refusals:
        where = near(course.submitted("STUDENT", names[0] if len(names) == 1 else "ASSIGNMENT"))
        say(f"There is nothing to grade. Take work in with `set16 collect`, or put it in {where}.")
    refuse_together(refusals)
    return not any(batch.faults for batch in batches)


def show_accept(course: Course, name: str, students: Sequence[str], undo: bool) -> None:
    changed = accept(course, name, students, undo)
    if not changed:
        say(f"{name}: nothing {'had been accepted' if undo else 'is held'}.")
    lines = [f"{item.student.id}: {final_mark(item)}" for item in changed]
    say_list("Held again" if undo else "Accepted as it stands", lines, separator="\n  ")


def show_batches(
    course: Course, batches: list[Batch], mode: Mode, seconds: float, dry_run: bool = False
) -> None:
    console.print(_table(batches))
    _show_changes(batches, dry_run)
    for batch in batches:
        for item in batch.grades:
            for line in problems(batch.name, item):
                say(line, "red" if item.fault or item.status is Status.UNGRADABLE else "yellow")
        for line in held_work(batch.name, batch.grades):
            say(line, "yellow")

    ran = sum(batch.ran for batch in batches)
    summary = f"Graded {count(ran, 'submission')}, {mode}, in {seconds:.1f} s"
    if others := sum(len(batch.students) for batch in batches) - ran:
        summary += f"; {others} needed no new run"
    say(f"{summary}.")
    if dry_run:
        say("This was a dry run: nothing was written.")
        return
    say(f"Feedback pages: {near(course.feedback('STUDENT', 'ASSIGNMENT'))}")
    for batch in batches:
        say(f"Class report: {near(course.report(batch.name))}")


def _show_changes(batches: list[Batch], dry_run: bool) -> None:
    lines = []
    for batch in batches:
        lines += [describe_change(batch.name, change) for change in batch.changes]
    if lines:
        title = "Marks that would change" if dry_run else "Marks that changed"
        say("\n  ".join([f"{title} ({len(lines)}):", *lines]))
    elif dry_run:
        say("No earlier mark would change.")


def _cell(item: Grade | None) -> str:
    if item is None:
        return str(Status.MISSING)
    return f"{final_mark(item)} (late)" if item.lateness.is_late else final_mark(item)


def _table(batches: list[Batch]) -> Table:
    table = Table(box=box.SIMPLE, show_footer=True)
    table.add_column("student", "mean", overflow="fold")
    columns = []
    for batch in batches:
        totals = [item.total for item in batch.grades if item.total is not None]
        mean = number(statistics.fmean(totals)) if totals else ""
        table.add_column(f"{batch.name} /{number(batch.grades[0].maximum)}", mean, justify="right")
        columns.append({item.student.id: item for item in batch.grades})
    students = sorted(set().union(*columns))
    for student in students[:MOST_ROWS]:
        table.add_row(printable(student), *(_cell(column.get(student)) for column in columns))
    if len(students) > MOST_ROWS:
        table.add_row(f"and {len(students) - MOST_ROWS} more")
    return table
