"""Proves that an assignment's checks mark rightly."""

import functools
from dataclasses import dataclass, field

from autograder.building.proof import Proof
from autograder.building.slips import try_slips
from autograder.engine import pool
from autograder.operations.build import build
from autograder.operations.turn import Progress, no_progress
from autograder.sandbox import launch
from autograder.settings import Course


@dataclass
class Verified:
    objections: list[str]
    has_checks: bool = False
    mistakes: int = 0
    right_variants: int = 0
    slips: int = 0
    unnoticed: dict[str, list[str]] = field(default_factory=dict)  # slips, by exercise


def verify(
    course: Course,
    name: str,
    seeds: int,
    slips: int,
    jobs: int | None,
    progress: Progress = no_progress,
) -> Verified:
    proof = Proof(build(course, name), course)
    launch.warm_up(proof.assignment.imports)
    workers = jobs or pool.cores()
    claims, found = list(proof.claims(seeds)), {}
    with progress(f"Verifying {name}", len(claims)) as advance:
        results = pool.map_locally(proof.objections, enumerate(claims), workers)
        for number, objections in results:
            found[number] = objections
            advance()

    verified = Verified([line for number in sorted(found) for line in found[number]])
    if proof.assignment.checks is not None:
        verified.has_checks = True
        for exercise in proof.checks.exercises.values():
            mistakes = sum(variant.is_mistake for variant in exercise.variants)
            verified.mistakes += mistakes
            verified.right_variants += len(exercise.variants) - mistakes
        exercises = proof.checks.exercises
        names = [key for key, item in exercises.items() if not item.rules.is_short_answer]
        work = functools.partial(try_slips, proof.assignment, seeds, slips)
        with progress(f"Making slips in {name}", len(names)) as advance:
            for key, slipped in pool.map_locally(work, zip(names, names, strict=True), workers):
                verified.slips += slipped.tried
                verified.objections += slipped.faults
                verified.unnoticed[key] = slipped.unnoticed
                advance()
    return verified
