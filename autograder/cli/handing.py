"""`set16 roster`, `due`, `release` and `collect`."""

from collections import defaultdict
from pathlib import Path

from autograder.cli.terminal import near, say, say_list
from autograder.course import times
from autograder.course.attempts import Collected
from autograder.lms import exchange
from autograder.lms.canvas import ANONYMOUS_CANVAS, CANVAS
from autograder.lms.moodle import MOODLE
from autograder.operations.collect import Collection, collect
from autograder.operations.due import due
from autograder.operations.release import release_as_zip, release_to_exchange
from autograder.operations.roster import import_roster
from autograder.render.wording import count
from autograder.settings import Course

OUTCOMES = {
    Collected.NEW: "New",
    Collected.REPLACED: "New attempt; the earlier one is kept in submitted/STUDENT/.attempts",
    Collected.UNCHANGED: "Unchanged",
    Collected.OUTDATED: "Older than the attempt that is here, so only kept in .attempts",
}


def show_roster(course: Course, file: Path) -> None:
    done = import_roster(course, file)
    students = count(len(done.added + done.known), "student")
    say(f"{file}: {students}, of whom {len(done.known)} were in the course already.")
    say_list("Added", done.added)
    renamed = [f"{new} (was {old})" for old, new in done.renamed.items()]
    say_list("Matched with work already collected", renamed)
    say_list("In the course but not in this file, and kept", done.others, "yellow")


def show_due(course: Course, name: str, when: str, student: str | None) -> None:
    dates = due(course, name, when, student)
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


def show_collect(course: Course, name: str, source: Path | None, worksheet: Path | None) -> None:
    found = collect(course, name, source, worksheet)
    say(f"{name}: found work by {count(len(found.outcomes), 'student')}, from {found.platform}.")
    for outcome, title in OUTCOMES.items():
        say_list(title, found.whose_work_is(outcome))
    say_list("Late", found.late)
    say_list("Missing", found.missing, "yellow")
    say_list("Not on the roster, but taken in", found.strangers, "yellow")
    _show_doubts(found)
    if found.whose_work_is(Collected.NEW) or found.whose_work_is(Collected.REPLACED):
        say(f"Next: set16 grade {name}")


def _show_doubts(found: Collection) -> None:
    is_moodle = found.platform == MOODLE.name
    remedy = "collect again with --worksheet" if is_moodle else "rename their files"
    title = f"Sharing a name, so taken in apart; to tell who they are, {remedy}"
    say_list(title, found.namesakes, "yellow")
    if found.untimed and found.platform not in (CANVAS.name, ANONYMOUS_CANVAS.name):
        text = f"{len(found.untimed)} came with no time, and count as on time."
        if is_moodle:
            text += " Collect again with --worksheet to add the times."
        say(text, "yellow")
    by_cause = defaultdict(list)
    for student, cause in found.problems.items():
        by_cause[cause].append(student)
    for cause, students in by_cause.items():
        say_list(cause.rstrip("."), students, "red")
    say_list("Could not place", found.unplaced, "red", "\n  ")
