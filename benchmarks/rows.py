"""What is measured, and the target of each figure."""

import functools
import json
import shutil
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autograder.assignment.reference import solution
from autograder.building import sample
from autograder.disk import write
from autograder.engine.pool import cores
from autograder.errors import Refusal
from autograder.notebook.lesson import Role
from autograder.operations.build import build
from autograder.operations.start import demo_assignments, make_course
from autograder.settings import Course
from benchmarks import classes
from benchmarks.classes import LIGHT, Stock, compare_marks
from benchmarks.measure import run

INSTANT = 0.3  # seconds
LITTLE_MORE = 1.5  # times the start-up
ONE_SECOND = """
import time
until = time.process_time() + 1
while time.process_time() < until:
    np.tanh(np.ones((100, 100)) @ np.ones((100, 100)))
print("computed", 1)
"""


@dataclass(frozen=True)
class Sizes:
    students: int
    light_sample: int
    core_sample: int
    computing: int
    assignments: list[str] | None = None  # all


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def faster(work: str, ours: float, stock: float, target: float | None = None) -> Row:
    goal = (f"at least {target:g}×", stock / ours >= target) if target else ()
    return Row(work, f"{ours:.1f} s", f"{stock:.1f} s", f"{stock / ours:.1f}× faster", *goal)


def within(work: str, ours: float, base: float, target: float, unit: str = "s") -> Row:
    figures = (f"{ours:.1f} {unit}", f"{base:.1f} {unit}", f"{ours / base:.2f}×")
    return Row(work, *figures, f"at most {target:g}×", ours / base <= target)


def instant(work: str, seconds: float) -> Row:
    return Row(work, f"{seconds:.2f} s", target=f"at most {INSTANT} s", met=seconds <= INSTANT)


def scaled(seconds: float, fixed: float, factor: float) -> float:
    return fixed + (seconds - fixed) * factor


def grade(course: Course) -> float:
    return run(course.root, "set16", "grade").seconds


def autograde(course: Course, name: str) -> float:
    return run(course.root, "nbgrader", "autograde", name).seconds


def with_feedback(course: Course) -> tuple[float, float]:
    """The time of stock's autograde, and that of both its commands."""
    seconds = autograde(course, LIGHT)
    return seconds, seconds + run(course.root, "nbgrader", "generate_feedback", LIGHT).seconds


class Bench:
    def __init__(self, folder: Path, sizes: Sizes) -> None:
        self.folder, self.sizes = folder, sizes

    def _light_class(self, size: int, extra: str = "") -> Course:
        return classes.ours(self.folder, LIGHT, size, extra)[0]

    @functools.cached_property
    def _stock(self) -> Stock:
        stock = Stock(*classes.ours(self.folder, LIGHT, self.sizes.light_sample))
        with_feedback(stock.course(1))  # Untimed: it fills the font and file caches.
        return stock

    @functools.cached_property
    def _stock_light(self) -> tuple[Course, list[float], list[float]]:
        """The graded sample, then the fixed and the scaled times, without and with feedback."""
        size = self.sizes.light_sample
        course = self._stock.course(size)
        many = with_feedback(course)
        fixed = list(with_feedback(course))  # With nothing left to do, stock only starts up.
        return (
            course,
            fixed,
            [scaled(*pair, self.sizes.students / size) for pair in zip(many, fixed, strict=True)],
        )

    @functools.cached_property
    def _kit(self) -> Course:
        return make_course(self.folder / "kit", self.sizes.assignments)

    def light(self) -> Iterator[Row]:
        size, sampled = self.sizes.students, self.sizes.light_sample
        stock, (_, fixed), (_, alone) = self._stock_light
        course = self._light_class(size)
        seconds = grade(course)
        compare_marks(course, stock, LIGHT)
        yield faster(
            f"{size} light submissions, against `autograde` and `generate_feedback`",
            seconds,
            alone,
            25,
        )
        with ThreadPoolExecutor(2) as threads:
            pair = statistics.mean(
                both
                for _, both in threads.map(
                    with_feedback, [self._stock.course(sampled) for _ in range(2)]
                )
            )
        yield faster(
            "… against two stock processes at once",
            seconds,
            scaled(pair, fixed, size / 2 / sampled),
        )

    def core(self) -> Iterator[Row]:
        size, sampled = self.sizes.students, self.sizes.core_sample
        for name in self.sizes.assignments or demo_assignments():
            course, assignment = classes.ours(self.folder, name, size)
            seconds = grade(course)
            stock = Stock(course, assignment)
            whole, plain = (
                stock.course(sampled),
                Stock(course, assignment, illustrations=False).course(sampled),
            )
            times = [autograde(each, name) for each in (whole, plain)]
            fixed = autograde(plain, name)
            exercises = [
                part.grade_id for part in assignment.lessons[0].cells if part.role is Role.TEST
            ]
            for each in (whole, plain):
                compare_marks(course, each, name, exercises)
            full, bare = (scaled(each, fixed, size / sampled) for each in times)
            yield faster(
                f"{size} of `{name}` with hidden checks, against `autograde` with none",
                seconds,
                full,
                10,
            )
            share = (
                f" ({(full - bare) / (full - seconds):.0%} of the time saved)"
                if full > seconds
                else ""
            )
            yield faster(f"… if stock skips the illustrations too{share}", seconds, bare)

    def computing(self) -> Iterator[Row]:
        size = self.sizes.computing
        course = self._light_class(size, ONE_SECOND)
        seconds = grade(course)
        for path in course.autograded().glob("*/*/*.ipynb"):
            if b"computed 1" not in path.read_bytes():
                raise Refusal(f"{path.parent.parent.name} did not compute for its whole second.")
        classes.marks(course, LIGHT)
        yield within(
            f"{size} notebooks that compute for 1 s, against CPU time ÷ cores",
            seconds,
            size / cores(),
            1.2,
        )

    def native(self) -> Iterator[Row]:
        stock, _, (alone, _) = self._stock_light
        course = self._light_class(self.sizes.students)
        seconds = autograde(course, LIGHT)
        compare_marks(course, stock, LIGHT)
        yield faster(
            f"`nbgrader autograde` of {self.sizes.students}, our config against stock's",
            seconds,
            alone,
            5,
        )

    def regrade(self) -> Iterator[Row]:
        size = self.sizes.students
        course, assignment = classes.ours(self.folder, LIGHT, size)
        grade(course)
        before, base = classes.marks(course, LIGHT), grade(self._light_class(1))
        yield within(
            f"Regrade of {size}, nothing changed, against a class of one",
            grade(course),
            base,
            LITTLE_MORE,
        )
        classes.hand_in(course, assignment, 0, "resubmitted = True")
        yield within("… with one resubmission", grade(course), base, LITTLE_MORE)
        if classes.marks(course, LIGHT) != before:
            raise Refusal("A regrade changed the marks.")

    def scale(self) -> Iterator[Row]:
        size = self.sizes.students
        courses = self._light_class(10 * size), self._light_class(size)
        large, small = (run(course.root, "set16", "grade", memory=True) for course in courses)
        compare_marks(*courses, LIGHT)
        yield within(
            f"{10 * size} light submissions against {size}: time", large.seconds, small.seconds, 11
        )
        yield within("… peak memory", large.peak_mb, small.peak_mb, 1.3, "MB")
        yield Row(
            "… peak memory",
            f"{large.peak_mb:.0f} MB",
            target="under 1000 MB",
            met=large.peak_mb < 1000,
        )

    def selfcheck(self) -> Iterator[Row]:
        for name in self._kit.assignments():
            (lesson,) = build(self._kit, name).assignment.lessons
            path = (
                shutil.copytree(self._kit.release(name), self.folder / "student" / name)
                / f"{name}.ipynb"
            )
            write(path, sample.filled_in(path.read_bytes(), solution(lesson)))
            run(path.parent, "jupyter-execute", "--inplace", path.name)
            stamps = {
                cell["id"]: cell["metadata"].get("execution")
                for cell in json.loads(path.read_bytes())["cells"]
            }
            times = {
                part.grade_id: _busy(stamps[part.id])
                for part in lesson.cells
                if part.role is Role.TEST
            }
            slowest = max(times, key=times.__getitem__)
            yield instant(
                f"The slowest self-check of `{name}` (`{slowest}`), in a Jupyter kernel",
                times[slowest],
            )

    def help(self) -> Iterator[Row]:
        seconds = statistics.median(run(self.folder, "set16", "--help").seconds for _ in range(5))
        yield instant("`set16 --help`", seconds)

    def commands(self) -> Iterator[Row]:
        def timed(work: str, folder: Path, *arguments: str) -> Row:
            return Row(work, f"{run(folder, 'set16', *arguments).seconds:.1f} s")

        yield timed("`set16 init`", self.folder, "init", "new-course")
        course, count = self._kit, len(self._kit.assignments())
        yield timed("`set16 build`, nothing changed", course.root, "build")
        for name in course.assignments():
            shutil.rmtree(course.release(name))
            shutil.rmtree(course.solutions(name))
        yield timed(f"`set16 build` of {count} from nothing", course.root, "build")
        yield timed(f"`set16 verify --seeds 1` of {count}", course.root, "verify", "--seeds", "1")


def _busy(stamps: dict[str, str]) -> float:
    began, ended = (
        datetime.fromisoformat(stamps[f"iopub.status.{state}"]) for state in ("busy", "idle")
    )
    return (ended - began).total_seconds()
