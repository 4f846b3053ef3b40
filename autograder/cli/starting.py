"""`set16 init`, `new` and `demo`."""

import time
from pathlib import Path

from autograder.cli.grading import show_batches
from autograder.cli.terminal import near, progress, say
from autograder.operations import start
from autograder.sandbox.confine import mode_for_own_code
from autograder.settings import Course


def show_init(folder: Path) -> None:
    names = start.make_course(folder).assignments()
    say(f"Made a course in {folder}, with {', '.join(names)}.")
    say(f"Go to that folder, then hand one out: set16 release {names[0]}")


def show_new(course: Course, name: str) -> None:
    start.new_assignment(course, name)
    say(
        f"Made {near(course.source(name))}. "
        f"Edit {name}.ipynb and checks.py there, then run: set16 verify {name}"
    )


def show_demo(folder: Path, size: int, jobs: int | None) -> bool:
    began = time.monotonic()
    course, batches = start.demo(folder, size, jobs, progress)
    say(f"Made a course in {folder}, with a synthetic class of {size}.")
    show_batches(course, batches, mode_for_own_code(), time.monotonic() - began)
    name, student = batches[0].name, batches[0].students[:2][-1]
    page = course.feedback(student, name) / f"{name}.html"
    say(f"Open one: {page.as_uri()}")
    return not any(batch.faults for batch in batches)
