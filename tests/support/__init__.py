"""What the tests share: courses of their own, students' notebooks, and the real commands."""

import csv
import functools
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

from autograder.assignment import checks
from autograder.assignment.load import load
from autograder.assignment.reference import solution
from autograder.assignment.source import read_source
from autograder.building import sample
from autograder.course.gradebook import Gradebook
from autograder.course.store import open_store
from autograder.engine.grade import grade
from autograder.engine.job import Job
from autograder.engine.pool import on_this_machine
from autograder.limits import Limits
from autograder.operations import autograded
from autograder.operations import grade as grading
from autograder.operations.export import export
from autograder.sandbox.confine import mode_for_own_code
from autograder.settings import Course

ROOT = Path(__file__).resolve().parents[2]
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
        [BIN / program, *map(str, arguments)],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        **options,
    )
    output = done.stdout + done.stderr
    assert done.returncode == status, output
    return output


@functools.cache
def assignment(name):
    kit = Course.open(ROOT)
    return load(kit, read_source(kit, name)).assignment


def released(name):
    return (ROOT / "release" / name / f"{name}.ipynb").read_bytes()


def mistake(name, exercise, index=0):
    """The name and the answer cell of one of an exercise's known mistakes."""
    loaded = checks.load(assignment(name))
    variant = [item for item in loaded.exercises[exercise].variants if item.hint][index]
    return variant.name, loaded.source(loaded.exercises[exercise], variant)


def solved(name="perceptron", **answers):
    """The released notebook as a dict, with these answers, by exercise, and the solution."""
    lesson = assignment(name).lessons[0]
    cells = {
        **solution(lesson),
        **{f"{exercise}-answer": text for exercise, text in answers.items()},
    }
    return json.loads(sample.filled_in(released(name), cells))


def as_bytes(notebook):
    return (
        notebook
        if isinstance(notebook, bytes)
        else json.dumps(notebook, ensure_ascii=False).encode()
    )


def insert(notebook, before, *sources):
    """The notebook, with cells of the student's own above the cell of that id."""
    place = [cell.get("id") for cell in notebook["cells"]].index(before)
    own = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook["cells"][place:place] = [{**own, "source": source} for source in sources]
    return notebook


def as_run(notebook, **errors):
    """As saved after Run All, in which the cells of these ids raised those errors."""
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for count, cell in enumerate(code, 1):
        cell["execution_count"] = count
        if error := errors.get(cell.get("id", "").replace("-", "_")):
            cell["outputs"] = [{"output_type": "error", "ename": error, "evalue": ""}]
    return notebook


def submit(course, student, name, notebook, file=None, timestamp=None):
    folder = course.submitted(student, name)
    path = folder / (file or f"{name}.ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(notebook))
    if timestamp:
        (folder / "timestamp.txt").write_text(timestamp)
    return folder


@functools.cache
def job(name, **limits):
    return Job(assignment(name), Limits(**limits), mode_for_own_code())


def graded(files, name="perceptron", **limits):
    """Grades files, or one notebook, in this process."""
    files = {f"{name}.ipynb": files} if isinstance(files, bytes) or "cells" in files else files
    return grade(job(name, **limits), {path: as_bytes(content) for path, content in files.items()})


def marks(result):
    assert result.status == "graded", result.cause
    return {mark.grade_id: mark for mark in result.marks if mark.points}


def scores(result):
    return {grade_id: mark.auto for grade_id, mark in marks(result).items()}


def losses(result):
    """The exercises that have lost their marks, and those that are held, with the cause."""
    lost = [mark for mark in marks(result).values() if mark.score != mark.points]
    return {mark.grade_id: mark.hold.cause if mark.hold else "lost" for mark in lost}


def views(result, name="perceptron"):
    """The notebook that a marker sees, and the notebook's part of the student's page."""
    files = autograded.render(assignment(name), result)
    return files[f"{name}.ipynb"].decode(), files[f".{name}.page"].decode()


def grade_class(course, name="perceptron", mapper=None, **options):
    """What `set16 grade` does, in this process."""
    options = grading.Options(mode_for_own_code(), mapper or on_this_machine(1), **options)
    (batch,) = grading.grade(course, [name], options)
    return batch


def grades(course, name="perceptron"):
    with open_store(course, name) as store:
        return {item.student.id: item for item in store.grades()}


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def edit_source(course, file, old, new, name="perceptron"):
    path = course.source(name) / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def edit_cell(course, cell_id, change, name="perceptron"):
    path = course.source(name) / f"{name}.ipynb"
    tree = json.loads(path.read_text())
    change(next(cell for cell in tree["cells"] if cell["id"] == cell_id))
    path.write_text(json.dumps(tree))


def exported_rows(course, name="perceptron"):
    """The rows of `set16 export`, by student."""
    path = course.root.parent / "marks.csv"
    export(course, name, path)
    with path.open(newline="", encoding="utf-8") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


def page_of(course, student, name="perceptron"):
    """The student's page in feedback/, or None."""
    path = course.feedback(student, name) / f"{name}.html"
    return path.read_text(encoding="utf-8") if path.exists() else None


def killed_at(write, action):
    """Runs `action` in a fork, which is killed at that move of a file or change of a row.

    Tells whether it got that far.
    """
    countdown = itertools.count(write - 1, -1)

    def tick():
        if not next(countdown):
            os.kill(os.getpid(), signal.SIGKILL)

    def execute(book, statement, *values):
        tick()
        book.db.execute(statement, values)

    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    try:
        sys.addaudithook(lambda event, _: event == "os.rename" and tick())
        Gradebook.execute = execute
        action()
        os._exit(0)
    finally:
        os._exit(1)
