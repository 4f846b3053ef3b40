"""Courses for both sides, with classes in which no two submissions have the same code."""

import itertools
import json
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autograder.assignment.model import Assignment
from autograder.assignment.reference import solution
from autograder.building import sample
from autograder.course.gradebook import Gradebook
from autograder.course.submissions import read_submissions
from autograder.disk import write
from autograder.errors import Refusal
from autograder.operations.build import build
from autograder.operations.start import kit, make_course
from autograder.settings import CONFIG, Course
from benchmarks.measure import run

LIGHT = "light"
SLIPS = {
    "std(": "var(",
    ".mean(": ".sum(",
    "argmin": "argmax",
}  # edits that spoil the light assignment's answers
SLIP_RATE = 0.25


def student(number: int) -> str:
    return f"sample-{number:05}"


def _answers(assignment: Assignment, rng: random.Random) -> dict[str, str]:
    if assignment.checks:
        return sample.answers(assignment, rng, SLIP_RATE)
    answers = solution(assignment.lessons[0])
    for cell, slip in zip(answers, SLIPS.items(), strict=True):
        if rng.random() < SLIP_RATE:
            answers[cell] = answers[cell].replace(*slip)
    return answers


def hand_in(course: Course, assignment: Assignment, number: int, extra: str = "") -> None:
    name, file = assignment.name, f"{assignment.name}.ipynb"
    answers = _answers(assignment, random.Random(f"{name} {number}"))
    answers[next(iter(answers))] += f"\n\nmy_number = {number}\n{extra}"
    released, worked = (
        (folder / file).read_bytes() for folder in (course.release(name), course.solutions(name))
    )
    write(
        course.submitted(student(number), name) / file, sample.filled_in(released, answers, worked)
    )


def ours(parent: Path, name: str, size: int, extra: str = "") -> tuple[Course, Assignment]:
    """A built course, whose class has handed in. Every submission also runs the code `extra`."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    if name == LIGHT:
        write(
            folder / "assignments" / name / f"{name}.ipynb",
            Path(__file__).with_name("light.ipynb").read_bytes(),
        )
        shutil.copy(kit() / CONFIG, folder)
    course = Course.open(folder) if name == LIGHT else make_course(folder, [name])
    assignment = build(course, name, worked=True).assignment
    for number in range(size):
        hand_in(course, assignment, number, extra)
    return course, assignment


class Stock:
    """The same assignment and submissions under nbgrader's own settings."""

    def __init__(self, course: Course, assignment: Assignment, illustrations: bool = True) -> None:
        self.original, self.name, self.illustrations = course, assignment.name, illustrations
        self.template = Path(tempfile.mkdtemp(dir=course.root.parent))
        write(self.template / CONFIG, 'c = get_config()\nc.CourseDirectory.course_id = "stock"\n')
        source = self.template / "source" / self.name
        for file, content in assignment.files.items():
            write(source / file, content)
        self._copy(course.source(self.name), source)
        run(self.template, "nbgrader", "generate_assignment", self.name)

    def _copy(self, source: Path, target: Path) -> None:
        notebook = json.loads((source / f"{self.name}.ipynb").read_bytes())
        notebook["cells"] = [
            cell
            for cell in notebook["cells"]
            if self.illustrations or "illustration" not in cell["metadata"].get("tags", ())
        ]
        write(target / f"{self.name}.ipynb", json.dumps(notebook, indent=1))

    def course(self, size: int) -> Course:
        """A new copy, with the first so many submissions."""
        folder = Path(tempfile.mkdtemp(dir=self.template.parent))
        course = Course.open(shutil.copytree(self.template, folder, dirs_exist_ok=True))
        for name in map(student, range(size)):
            self._copy(self.original.submitted(name, self.name), course.submitted(name, self.name))
        return course


def marks(course: Course, name: str) -> dict[str, dict[str, float | None]]:
    """The marks of the test cells. Every submission must have been graded."""
    with Gradebook(course) as book:
        entries = read_submissions(book, name)
        tests = {
            row[0] for row in book.rows("SELECT name FROM source_cell WHERE cell_type = 'code'")
        }
    if sorted(entries) != course.students(name):
        raise Refusal(
            f"{name}: only {len(entries)} of {len(course.students(name))} submissions were graded."
        )
    return {
        who: {cell: grade.auto for (_, cell), grade in entry.grades.items() if cell in tests}
        for who, entry in entries.items()
    }


def compare_marks(course: Course, other: Course, name: str, exercises: Sequence[str] = ()) -> None:
    """Stops unless each student of `other` has the same marks in `course`.

    In the kit's `exercises` one slip costs once, whereas a self-check also fails an answer built
    on a wrong one. So after the first slip, `course` may give more.
    """
    found = marks(course, name)
    for who, theirs in marks(other, name).items():
        ours = found[who]
        after_slip = list(itertools.dropwhile(ours.get, exercises))[1:]
        allowed = {cell: ours[cell] for cell in after_slip if ours[cell] > theirs[cell]}
        if not theirs or ours != theirs | allowed:
            raise Refusal(f"{name}: the marks of {who} differ: {ours} against {theirs}.")
