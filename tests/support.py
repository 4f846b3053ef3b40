"""What the tests share: courses of their own, students' notebooks, and the real commands."""

import functools
import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from autograder.batch.job import Job, grade
from autograder.building import sample
from autograder.building.build import build
from autograder.course import Course
from autograder.limits import Limits
from autograder.marking import checks
from autograder.sandbox.confine import mode_for_own_code

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sysconfig.get_path("scripts"))
NAMES = sorted(path.name for path in (ROOT / "assignments").iterdir() if path.is_dir())


def make_course(folder, *names):
    """A built course with these of the kit's assignments. Much quicker than `set16 init`."""
    for name in names:
        for part in ("assignments", "release", "solutions"):
            shutil.copytree(ROOT / part / name, folder / part / name)
    folder.mkdir(parents=True, exist_ok=True)
    for file in ("nbgrader_config.py", "gradebook.db"):
        shutil.copy(ROOT / file, folder)
    return Course.open(folder)


def configure(course, *lines):
    with (course.root / "nbgrader_config.py").open("a") as file:
        file.write("\n".join(["", *lines, ""]))
    return Course.open(course.root)


def run(course, program, *arguments, status=0, **options):
    """Runs `set16` or `nbgrader` in a course or folder, and gives all that it printed."""
    environment = {**os.environ, "COLUMNS": "160", **options.pop("env", {})}
    folder = course.root if isinstance(course, Course) else course
    done = subprocess.run(
        [BIN / program, *map(str, arguments)], cwd=folder, env=environment, capture_output=True, text=True, **options
    )
    output = done.stdout + done.stderr
    assert done.returncode == status, output
    return output


@functools.cache
def assignment(name):
    with tempfile.TemporaryDirectory() as folder:
        built = build(make_course(Path(folder), name), name).assignment
    return type(built)(**{**vars(built), "folder": ROOT / "assignments" / name})


def released(name):
    return (ROOT / "release" / name / f"{name}.ipynb").read_bytes()


def mistake(name, exercise, index=0):
    """The name and the answer cell of one of an exercise's known mistakes."""
    loaded = checks.load(assignment(name))
    variant = [item for item in loaded.exercises[exercise].variants if item.hint][index]
    return variant.name, loaded.source(loaded.exercises[exercise], variant)


def solved(name="perceptron", **answers):
    """The released notebook as a dict, with the solution typed in, or these answers, by exercise."""
    lesson = assignment(name).lessons[0]
    cells = {**sample.solution(lesson), **{f"{exercise}-answer": text for exercise, text in answers.items()}}
    return json.loads(sample.filled_in(released(name), cells))


def as_bytes(notebook):
    return notebook if isinstance(notebook, bytes) else json.dumps(notebook, ensure_ascii=False).encode()


def submit(course, student, name, notebook, file=None, timestamp=None):
    folder = course.submitted(student, name)
    path = folder / (file or f"{name}.ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(notebook))
    if timestamp:
        (folder / "timestamp.txt").write_text(timestamp)
    return folder


def graded(files, name="perceptron", **limits):
    """Grades files, or one notebook, in this process."""
    files = {f"{name}.ipynb": files} if isinstance(files, bytes) or "cells" in files else files
    job = Job(assignment(name), Limits(**limits), mode_for_own_code())
    return grade(job, {path: as_bytes(content) for path, content in files.items()})


def marks(result):
    assert result.outcome == "graded", result.cause
    return {mark.grade_id: mark for sheet in result.sheets for mark in sheet.marks if mark.points}


def scores(result):
    return {grade_id: mark.score for grade_id, mark in marks(result).items()}
