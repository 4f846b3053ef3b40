"""`set16 build`, `verify` and `gradescope`."""

from pathlib import Path

from autograder.cli.terminal import near, progress, say
from autograder.lms.gradescope_zip import CONTAINER_MB, CONTAINER_MINUTES
from autograder.operations.build import build
from autograder.operations.gradescope import write_autograder
from autograder.operations.verify import verify
from autograder.render.wording import number
from autograder.settings import Course


def show_build(course: Course, name: str) -> None:
    if build(course, name, worked=True).changed:
        folders = f"{near(course.release(name))}, {near(course.solutions(name))}"
        say(f"{name}: built into {folders} and the gradebook.")
    else:
        say(f"{name}: up to date.")


def show_verify(course: Course, name: str, seeds: int, slips: int, jobs: int | None) -> bool:
    verified = verify(course, name, seeds, slips, jobs, progress)
    for objection in verified.objections:
        say(f"✗ {objection}", "red")
    for exercise, lines in sorted(verified.unnoticed.items()):
        if lines:
            more = f", and {len(lines) - 2} more" * (len(lines) > 2)
            shown = ", ".join(f"`{line}`" for line in lines[:2])
            say(f"  {exercise} also passes with {shown}{more}.")
    if verified.objections:
        return False
    text = f"✓ {name}: solution full, blank zero"
    if verified.has_checks:
        text += f"; mistakes named: {verified.mistakes}"
        text += f", right variants accepted: {verified.right_variants}"
        text += f", slips tried: {verified.slips}, seeds: {seeds}"
    say(f"{text}.", "green")
    return True


def show_gradescope(course: Course, name: str, output: Path | None) -> None:
    made = write_autograder(course, name, output)
    say(f"Wrote {near(made.path)}. It holds the checks and the solution, so keep it from students.")
    say(
        "Upload it under Configure Autograder, in a programming assignment with "
        f"{number(made.automatic_points)} autograder points."
    )
    if made.manual_points:
        say(
            "Turn on manual grading there for the written answers, whose points come to "
            f"{number(made.manual_points)}."
        )
    if made.memory_mb > CONTAINER_MB:
        advice = f"give the container at least {made.memory_mb} MB"
        say(f"This course sets Limits.memory_mb, so {advice}.", "yellow")
    if made.minutes > CONTAINER_MINUTES:
        advice = f"allow {made.minutes} minutes at half a CPU"
        say(f"This course sets Limits.notebook_seconds, so {advice}.", "yellow")
