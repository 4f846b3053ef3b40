"""`set16 release` and `set16 collect`."""

from pathlib import Path

from autograder.building.build import build
from autograder.commands.lists import check_output, say_list
from autograder.commands.terminal import near, say
from autograder.course import Course
from autograder.errors import Refusal
from autograder.platforms import classlist, downloads, exchange, parcels, sources
from autograder.platforms.formats import CANVAS, MOODLE
from autograder.platforms.intake import Taken, take_in
from autograder.records import people
from autograder.records.gradebook import Gradebook


def release(course: Course, name: str, archive: Path | None) -> None:
    (name,) = course.assignments(name)
    with course.locked(say):
        build(course, name)
        if archive:
            check_output(archive, ".zip")
            parcels.write_zip(archive, parcels.handout(course, name))
            say(f"Wrote {archive}. Post it on your platform; students unpack it and open the notebook.")
        else:
            exchange.release(course, name)
            say(f"Released {name} to the exchange, {near(exchange.folder(course))}. Students can fetch it now.")


def _from_download(course: Course, name: str, source: Path, worksheet: Path | None) -> Taken:
    place = source.resolve()
    if course.submitted().is_relative_to(place) or place.is_relative_to(course.submitted()):
        raise Refusal(
            f"{source} is, or holds, the course's own submitted/. Name a folder with only the work to take in."
        )
    with sources.listed(source) as items, Gradebook(course) as book:
        delivery = downloads.sort_out(items, name, people.everyone(course, book), zipped=not source.is_dir())
        if not delivery.arrivals:
            first = f" {delivery.unplaced[0]}." if delivery.unplaced else ""
            raise Refusal(
                f"{source} holds no work that can be placed. Name each notebook or folder for its student.{first}"
            )
        if worksheet:
            downloads.add_worksheet(delivery, classlist.read(worksheet))
        return take_in(course, book, name, delivery)


def collect(course: Course, name: str, source: Path | None, worksheet: Path | None = None) -> Taken:
    (name,) = course.assignments(name)
    if worksheet and not source:
        raise Refusal("--worksheet goes with Moodle's zip: set16 collect NAME ZIP --worksheet FILE")
    with course.locked(say):
        taken = _from_download(course, name, source, worksheet) if source else exchange.collect(course, name)
    found = len(taken.new + taken.replaced + taken.unchanged + taken.outdated)
    say(f"{name}: found work by {found} student{'s' * (found != 1)}, from {taken.platform}.")
    say_list("New", taken.new)
    say_list("New attempt; the earlier one is kept in submitted/STUDENT/.attempts", taken.replaced)
    say_list("Unchanged", taken.unchanged)
    say_list("Older than the attempt that is here, so only kept in .attempts", taken.outdated)
    say_list("Late", taken.late)
    say_list("Missing", taken.missing, "yellow")
    say_list("Not on the roster, but taken in", taken.strangers, "yellow")
    fix = "collect again with --worksheet" if taken.platform == MOODLE.name else "rename their files"
    say_list(f"Sharing a name, so taken in apart; to tell who they are, {fix}", taken.namesakes, "yellow")
    if taken.untimed and taken.platform != CANVAS.name:
        fix = " Collect again with --worksheet to add the times." * (taken.platform == MOODLE.name)
        say(f"{len(taken.untimed)} came with no time, and count as on time.{fix}", "yellow")
    causes: dict[str, list[str]] = {}
    for student, cause in taken.problems.items():
        causes.setdefault(cause, []).append(student)
    for cause, students in causes.items():
        say_list(cause.rstrip("."), students, "red")
    say_list("Could not place", taken.unplaced, "red", "\n  ")
    if taken.new or taken.replaced:
        say(f"Next: set16 grade {name}")
    return taken
