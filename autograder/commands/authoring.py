"""`set16 build` and `set16 verify`."""

import functools
from collections import Counter

from autograder.batch import pool
from autograder.building import verify as proof
from autograder.building.build import build as build_one
from autograder.commands.terminal import near, progress, say
from autograder.course import Course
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
        kinds = Counter(claim.kind for claim in claims)
        if not lines:
            variants = f"; {kinds['mistake']} mistakes named and {kinds['right variant']} right variants accepted"
            variants += f", in the self-check and on {seeds} seed{'s' * (seeds > 1)}"
            say(f"✓ {each}: solution full, blank zero{variants if assignment.checks else ''}.", "green")
        sound &= not lines
    return sound
