"""Proves that an assignment's checks mark rightly."""

from dataclasses import dataclass

from autograder.building.proof import Proof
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


def verify(
    course: Course, name: str, seeds: int, jobs: int | None, progress: Progress = no_progress
) -> Verified:
    proof = Proof(build(course, name), course)
    launch.warm_up(proof.assignment.imports)
    claims, found = list(proof.claims(seeds)), {}
    with progress(f"Verifying {name}", len(claims)) as advance:
        results = pool.map_locally(proof.objections, enumerate(claims), jobs or pool.cores())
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
    return verified
