"""`set16 roster`, `due`, `release`, `collect` and `attempts`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autograder.cli.terminal import near, say, say_list
from autograder.course import times
from autograder.course.attempts import Collected
from autograder.lms import exchange
from autograder.lms.canvas import ANONYMOUS_CANVAS, CANVAS
from autograder.lms.moodle import MOODLE
from autograder.operations.attempts import attempts, undo_collect
from autograder.operations.collect import Collection, collect
from autograder.operations.due import due
from autograder.operations.release import release_as_zip, release_to_exchange
from autograder.operations.roster import import_roster
from autograder.render.wording import GUESSED, by_doubt, count
from autograder.settings import Course

MOVED = "Work and marks moved, on better evidence"
OUTCOMES = {
    Collected.NEW: "New",
    Collected.REPLACED: "New attempt; the earlier one is kept in submitted/STUDENT/.attempts",
    Collected.UNCHANGED: "Unchanged",
    Collected.OUTDATED: "Older than the attempt that is here, so only kept in .attempts",
    Collected.NOT_CHOSEN: "Only kept in .attempts, since you have chosen which attempt counts",
    Collected.NOT_OWN: "Their own or another group's work still counts; this is only in .attempts",
}


def show_roster(course: Course, file: Path) -> None:
    done = import_roster(course, file)
    students = count(len(done.added + done.known), "student")
    say(f"{file}: {students}, of whom {len(done.known)} were in the course already.")
    say_list("Added", done.added)
    renamed = [f"{new} (was {old})" for old, new in done.renamed.items()]
    say_list("Matched with work already collected", renamed)
    moves = [f"{name}: from {old} to {new}" for (name, old), new in done.moves.items()]
    say_list(MOVED, moves, "yellow", "\n  ")
    say_list(GUESSED, done.guessed, "yellow")
    if done.groups:
        say(f"They are in {count(done.groups, 'group')}.")
    say_list("In the course but not in this file, and kept", done.others, "yellow")


def show_due(course: Course, name: str, when: str, students: Sequence[str] = ()) -> None:
    dates = due(course, name, when, *students)
    deadlines = dates.deadlines
    if deadlines.due is None:
        say(f"{name} has no due date.")
        return
    say(f"{name} is due {times.show(deadlines.due, deadlines.zone)}. {deadlines.policy}")
    extensions = []
    for key, end in deadlines.register.extensions.items():
        extensions.append(f"{key}: {times.show(end, deadlines.zone)}")
    say_list("Extensions", extensions, separator="\n  ")
    say_list("Late", dates.late)


def show_release(course: Course, name: str, archive: Path | None) -> None:
    if archive:
        release_as_zip(course, name, archive)
        say(f"Wrote {archive}. Post it on your platform; students unpack it and open the notebook.")
    else:
        release_to_exchange(course, name)
        where = near(exchange.folder(course))
        say(f"Released {name} to the exchange, {where}. Students can fetch it now.")


def show_attempts(course: Course, name: str, student: str, use: str | None) -> None:
    listed = attempts(course, name, student, use)
    for item in listed:
        receipt = item.kept.receipt
        about = [item.time, ", ".join(item.files[:5])]
        if receipt:
            about += [receipt.group and f"for {receipt.group}", "late" * receipt.late]
            about.append(receipt.platform and f"from {receipt.platform}")
        counts = " (counts)" if item.kept.counts else ""
        say(f"{item.kept.number}{counts}: {'; '.join(filter(None, about))}")
        say(f"   {near(item.kept.folder)}", "dim")
    if not any(item.kept.counts for item in listed):
        say(f"{student} has no work that counts on {name}.")
    elif use:
        say(f"Next: set16 grade {name}")


def show_undo(course: Course, name: str) -> None:
    say_list("Put back as before the last collect", undo_collect(course, name))
    say(f"What it brought is kept in .attempts. Next: set16 grade {name}")


def show_collect(
    course: Course, name: str, source: Path | None, worksheet: Path | None, **options: Any
) -> None:
    found = collect(course, name, source, worksheet, **options)
    say(f"{name}: found work by {count(len(found.outcomes), 'student')}, from {found.platform}.")
    for outcome, title in OUTCOMES.items():
        say_list(title, found.whose_work_is(outcome))
    groups = [f"{group}: {', '.join(members)}" for group, members in found.groups.items()]
    say_list("Groups", groups, separator="\n  ")
    say_list(MOVED, [f"from {old} to {new}" for old, new in found.moves.items()], "yellow")
    say_list("Late", found.late)
    say_list("Missing", found.missing, "yellow")
    say_list(
        "Of those, with work in their group; --groups would share it", found.left_out, "yellow"
    )
    say_list("Not on the roster, but taken in", found.strangers, "yellow")
    _show_doubts(found)
    if {Collected.NOT_CHOSEN, Collected.NOT_OWN, Collected.OUTDATED} & set(found.outcomes.values()):
        say(f"To choose another attempt: set16 attempts {name} STUDENT")
    if found.whose_work_is(Collected.NEW) or found.whose_work_is(Collected.REPLACED):
        say(f"Next: set16 grade {name}")


def _show_doubts(found: Collection) -> None:
    is_moodle = found.platform == MOODLE.name
    remedy = "collect again with --worksheet" if is_moodle else "import a roster with ids"
    title = f"Sharing a name, so taken in apart; to tell who they are, {remedy}"
    say_list(title, found.namesakes, "yellow")
    if found.untimed and found.platform not in (CANVAS.name, ANONYMOUS_CANVAS.name):
        say(f"{len(found.untimed)} came with no time, and count as on time.", "yellow")
    for title, students in by_doubt(found.grades).items():
        say_list(title, students, "yellow")
    by_cause = defaultdict(list)
    for student, cause in found.problems.items():
        by_cause[cause].append(student)
    for cause, students in by_cause.items():
        say_list(cause.rstrip("."), students, "red")
    say_list("Could not place", found.unplaced, "red", "\n  ")
