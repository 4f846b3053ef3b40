"""Writes the zip from which Gradescope builds an assignment's autograder."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from autograder import archives
from autograder.errors import Refusal
from autograder.lms import gradescope_zip
from autograder.lms.gradescope import automatic_points
from autograder.lms.gradescope_zip import (
    CONTAINER_MB,
    CONTAINER_MINUTES,
    NOTEBOOK_MB,
    NOTEBOOK_SECONDS,
)
from autograder.operations.build import build_in
from autograder.operations.turn import working_on
from autograder.settings import Course


@dataclass(frozen=True)
class Autograder:
    path: Path
    automatic_points: float
    manual_points: float
    # What its container needs.
    memory_mb: int
    minutes: int


def _check_place(course: Course, path: Path) -> None:
    for folder in (course.source(), course.release(), course.feedback()):
        if path.is_relative_to(folder.resolve()):
            raise Refusal(
                f"The zip holds the solution, and files in {folder} go to students. "
                "Put it elsewhere."
            )
    if not (path.exists() and path.stat().st_size):
        return
    if not (zipfile.is_zipfile(path) and zipfile.Path(path, "run_autograder").exists()):
        raise Refusal(f"{path} exists, and is not an autograder's zip. Name another file.")


def write_autograder(course: Course, name: str, output: Path | None) -> Autograder:
    path = (output or Path()).resolve()
    if path.is_dir():
        path /= f"{name}-gradescope.zip"
    _check_place(course, path)
    with working_on(course, name) as (store, outputs):
        build = build_in(store, outputs)
        limits = gradescope_zip.container_limits(course, build.assignment)
        files = gradescope_zip.contents(build, limits)
        with outputs.named_file(path) as draft:
            archives.write_zip(draft, files.items(), executable=gradescope_zip.SCRIPTS)

    automatic = automatic_points(build.assignment)
    seconds = limits.notebook_seconds * len(build.assignment.lessons)
    return Autograder(
        path,
        automatic,
        manual_points=round(build.assignment.points - automatic, 6),
        memory_mb=round(limits.memory_mb + CONTAINER_MB - NOTEBOOK_MB),
        minutes=round(CONTAINER_MINUTES * seconds / NOTEBOOK_SECONDS),
    )
