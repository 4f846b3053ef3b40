"""`set16 feedback` and `set16 export`."""

from pathlib import Path

from autograder.batch.writer import Writer, write_feedback
from autograder.building.build import build
from autograder.commands.lists import check_output, say_list
from autograder.commands.terminal import near, say
from autograder.course import Course, write
from autograder.errors import Refusal
from autograder.notebooks.files import RECEIPTS
from autograder.notebooks.lesson import Assignment
from autograder.pages.markup import number
from autograder.platforms import classlist, exchange, marks, parcels, tables
from autograder.records import register
from autograder.records.deadlines import Deadlines
from autograder.records.gradebook import Gradebook
from autograder.records.standing import Standing, Status, standings


def settle(course: Course, name: str) -> tuple[Assignment, list[Standing]]:
    """Where everyone stands now, with nbgrader's own penalties brought into line. The caller holds the lock."""
    assignment = build(course, name).assignment
    with Gradebook(course) as book:
        found = standings(course, book, assignment)
        Deadlines(course, book, name).copy_extensions()
        Writer(course, book, assignment).settle_penalties(found)
    return assignment, found


def _say_unfinished(found: list[Standing], outcome: str, *statuses: Status) -> None:
    groups: dict[str, list[str]] = {}
    for item in (item for item in found if item.status in statuses):
        cause = f". {item.cause.rstrip('.')}" if item.cause and item.status is not Status.UNGRADABLE else ""
        groups.setdefault(f"{outcome}, {item.status}{cause}", []).append(item.student.id)
    for title, students in groups.items():
        say_list(title, students, "yellow")
    say_list("The answer has changed under your mark", [item.student.id for item in found if item.to_review], "yellow")


def feedback(course: Course, name: str, archive: Path | None) -> None:
    (name,) = course.assignments(name)
    if archive:
        check_output(archive, ".zip")
    with course.locked(say):
        assignment, found = settle(course, name)
        for standing in found:
            write_feedback(course, assignment, standing)
        _say_unfinished(found, "Held back", Status.AWAITING, Status.NOT_GRADED)
        ready = [item.student.id for item in found if item.status in (Status.GRADED, Status.UNGRADABLE)]
        if not ready:
            raise Refusal(f"No feedback for {name} is ready to go: collect, grade and give any manual marks first.")
        receipts = register.load(course, name).receipts
        if archive:
            platform = [student for student in ready if parcels.reply(receipts.get(student))]
            sent = platform or ready  # A stray file would spoil a platform's upload.
            parcels.write_zip(archive, parcels.feedback(course, assignment, sent, receipts))
            step = (
                f"Upload it to {receipts[sent[0]].platform}." if platform else "It has a folder for each, to pass on."
            )
            say(f"Wrote {archive}, with feedback for {len(sent)} student{'s' * (len(sent) != 1)}. {step}")
        else:
            sent = [student for student in ready if (course.submitted(student, name) / RECEIPTS[1]).is_file()]
            if not sent:
                raise Refusal(f"None of this work came through the exchange. Use: set16 feedback {name} --zip FILE")
            exchange.release_feedback(course, name, sent)
            say(f"Released feedback for {len(sent)} student{'s' * (len(sent) != 1)} to the exchange.")
    where = near(course.feedback("STUDENT", name))
    say_list(f"Handed in another way, so send these their page from {where}", set(ready) - set(sent), "yellow")


def export(course: Course, name: str, output: Path, into: Path | None = None, column: str | None = None) -> None:
    (name,) = course.assignments(name)
    check_output(output, ".csv", *([".xls", ".tsv", ".txt"] if into else []))
    if column and not into:
        raise Refusal("--column names a column of the file given with --into.")
    if into and output.exists() and output.samefile(into):
        raise Refusal(f"Write to another file than {into}, which is your record of the marks as they were.")
    listed = classlist.read(into) if into else None
    with course.locked(say):
        assignment, found = settle(course, name)
        receipts = register.load(course, name).receipts
    if listed is None:
        tables.write_csv(output, marks.own_table(assignment, found))
        say(f"Wrote {output}: {sum(item.total is not None for item in found)} of {len(found)} students have a mark.")
    else:
        filled = marks.fill(listed, name, column, found, receipts)
        write(output, filled.content)
        scale = f"scaled from {number(assignment.points)} to" if assignment.points != filled.maximum else "out of"
        count = f"{len(filled.marked)} mark{'s' * (len(filled.marked) != 1)}"
        say(f"Wrote {output}: {count} in the column {filled.title}, {scale} {number(filled.maximum)}.")
        say_list("Matched by name alone, so check them", filled.by_name, "yellow")
        say_list("Replaced another mark", filled.replaced, "yellow")
        say_list("Cut to the maximum, since the platform would skip more", filled.capped, "yellow")
        say_list("Left as it was, excused", filled.excused)
        say_list("Left as it was, with no work or record in this course", filled.strangers, "yellow", "; ")
        say_list(f"Have a mark, but no row in {into}", filled.absent, "red")
    _say_unfinished(found, "No mark", *(status for status in Status if status is not Status.GRADED))
