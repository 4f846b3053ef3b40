"""`set16 build` and `set16 verify`."""

import functools

from autograder.batch import pool
from autograder.building import verify as proof
from autograder.building.build import build as build_one
from autograder.commands.terminal import near, progress, say
from autograder.course import Course
from autograder.marking import checks
from autograder.notebooks.lesson import Assignment
from autograder.sandbox import launch


def build(course: Course, name: str | None) -> None:
    with course.locked(say):
        for each in course.assignments(name):
            built = build_one(course, each, worked=True)
            places = f"{near(course.release(each))}, {near(course.solutions(each))} and the gradebook"
            say(f"{each}: built into {places}." if built.changed else f"{each}: up to date.")


def verify(course: Course, name: str | None, seeds: int, jobs: int | None) -> bool:
    sound = True
    for each in course.assignments(name):
        with course.locked(say):
            assignment = build_one(course, each).assignment
        launch.warm_up(assignment.imports)
        released = {
            item.name: (course.release(each) / f"{item.name}.ipynb").read_bytes() for item in assignment.lessons
        }
        claims = list(proof.claims(assignment, released, course.limits, seeds))
        problems: dict[int, list[str]] = {}
        with progress(f"Verifying {each}", len(claims)) as advance:
            numbers = ((number, number) for number in range(len(claims)))
            for number, found in pool.map_locally(
                functools.partial(proof.prove, claims), numbers, jobs or pool.cores()
            ):
                problems[number] = found
                advance()
        lines = [line for number in sorted(problems) for line in problems[number]]
        for line in lines:
            say(f"✗ {line}", "red")
        if not lines:
            say(f"✓ {each}: solution full, blank zero{_variants_tried(assignment, seeds)}.", "green")
        sound &= not lines
    return sound


def _variants_tried(assignment: Assignment, seeds: int) -> str:
    if assignment.checks is None:
        return ""
    hints = [variant.hint for item in checks.load(assignment).exercises.values() for variant in item.variants]
    right = hints.count(None)
    return f"; mistakes named: {len(hints) - right}, right variants accepted: {right}, seeds: {seeds}"
