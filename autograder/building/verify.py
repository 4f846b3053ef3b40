"""Proves an assignment's checks, by putting its solution, blank, mistakes and right variants through the grader."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from autograder.authoring import Exercise, Variant
from autograder.batch.job import Job, grade
from autograder.building import release, sample
from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.marking import checks
from autograder.marking.checks import Draw
from autograder.marking.examiner import Examiner
from autograder.marking.replay import Run
from autograder.marking.result import Mark, Outcome
from autograder.notebooks.code import analyse
from autograder.notebooks.lesson import Assignment, Role
from autograder.sandbox.confine import mode_for_own_code
from autograder.sandbox.session import Died, Setup
from autograder.selfcheck import FAILED, PASSED, Verdict

SEEDS_AT_ONCE = 20  # All variants of an exercise share the reference's work on these.


@dataclass(frozen=True)
class Claim:
    """One thing to prove: an exercise on some seeds, or else the whole solution or the `blank`."""

    assignment: Assignment
    released: dict[str, bytes]
    limits: Limits
    exercise: str | None = None
    seeds: range = range(0)
    blank: bool = False


def claims(assignment: Assignment, released: dict[str, bytes], limits: Limits, seeds: int) -> Iterator[Claim]:
    whole = Claim(assignment, released, limits)
    yield from (whole, replace(whole, blank=True))
    for name in () if assignment.checks is None else checks.load(assignment).exercises:
        for first in range(1, seeds + 1, SEEDS_AT_ONCE):
            yield replace(whole, exercise=name, seeds=range(first, min(first + SEEDS_AT_ONCE, seeds + 1)))


def prove(claims: list[Claim], index: int) -> list[str]:
    """What is wrong with the checks, if anything. A worker is given the list once, and then only indices."""
    claim = claims[index]
    if claim.exercise is None:
        return list(_prove_whole(claim))
    loaded = checks.load(claim.assignment)
    exercise = loaded.exercises[claim.exercise]
    draws = {seed: loaded.draw(exercise, seed) for seed in claim.seeds}
    later = [loaded.draw(other, 1) for other in _dependants(loaded, exercise.name)] if 1 in draws else []
    return [line for variant in (None, *exercise.variants) for line in _prove_variant(claim, variant, draws, later)]


def _marks(claim: Claim, changes: dict[str, str]) -> tuple[str, list[Mark]]:
    files = {}
    for lesson in claim.assignment.lessons:
        answers = {} if claim.blank else {**sample.solution(lesson), **changes}
        files[f"{lesson.name}.ipynb"] = sample.filled_in(claim.released[lesson.name], answers)
    result = grade(Job(claim.assignment, claim.limits, mode_for_own_code()), files).result
    marks = [mark for sheet in result.sheets for mark in sheet.marks if mark.score is not None]
    return "" if result.outcome is Outcome.GRADED else result.cause, marks


def _prove_whole(claim: Claim) -> Iterator[str]:
    cause, marks = _marks(claim, {})
    where = f"{claim.assignment.name}: the {'blank' if claim.blank else 'solution'}"
    for lesson in claim.assignment.lessons if claim.blank else ():
        try:
            release.refuse_leaks(f"{lesson.name}.ipynb", lesson, {}, {})
        except Refusal as leak:
            yield str(leak)
    if cause:
        yield f"{where} could not be graded. {cause}"
    for mark in marks:
        if mark.score != (0 if claim.blank else mark.points):
            yield f"{where} gets {mark.score:g} of {mark.points:g} in the cell `{mark.grade_id}`. {mark.verdict.detail}"


def _objection(verdict: Verdict, mistake: str | None) -> str | None:
    if mistake is None:
        return None if verdict.status == PASSED else f"is right, but fails. {verdict.detail}"
    if verdict.status == PASSED:
        return "is a mistake that no check catches"
    if verdict.mistake and verdict.mistake != mistake:
        return f"cannot be told apart from {verdict.mistake!r}"
    return None if verdict.mistake else f"fails, but is not named. {verdict.detail}"


def _self_check(run: Run, name: str) -> Verdict:
    error = run.cell(f'check("{name}")', run.setup.limits.cell_seconds).error
    if error is None:
        return Verdict(PASSED)
    named = [line for line in error.text.splitlines() if line.startswith("Likely mistake: ")]
    return Verdict(FAILED, " ".join(error.text.splitlines()[1:2]), named[0][16:-1] if named else "")


def _prove_variant(claim: Claim, variant: Variant | None, draws: dict[int, Draw], later: list[Draw]) -> Iterator[str]:
    """Tries one variant, or the solution. The exercises in `later` build on this one, and must not pay for it."""
    assignment, loaded = claim.assignment, checks.load(claim.assignment)
    exercise = draws[claim.seeds[0]].exercise
    name = exercise.name
    mistake = variant.name if variant and variant.hint is not None else None
    changes = {loaded.answer_cell(exercise).grade_id: loaded.source(exercise, variant)} if variant else {}
    where = f"{loaded.where}: `{name}`, {repr(variant.name) if variant else 'the solution'}"

    answers = {**sample.solution(loaded.lesson), **changes}
    tireless = replace(claim.limits, notebook_seconds=float("inf"))
    setup = Setup(assignment.files, assignment.imports, tireless, mode_for_own_code())
    with Run(setup) as run, Run(setup) as lender:
        try:
            for part in loaded.lesson.parts:
                if part.kind == "code" and part.role in (Role.GIVEN, Role.ANSWER):
                    run.cell(answers.get(part.grade_id, part.source), claim.limits.cell_seconds)
            if 1 in draws and (objection := _objection(_self_check(run, name), mistake)):
                yield f"{where} {objection} (in the self-check)"
        except Died as death:
            yield f"{where} {death}"
            return
        examiner = Examiner(loaded, run, lender)
        for seed, draw in draws.items():
            if objection := _objection(examiner.examine(draw), mistake):
                yield f"{where} {objection} (seed {seed})"
                return
        for draw in later if variant else ():
            if (verdict := examiner.examine(draw)).status != PASSED:
                yield f"{where} also costs the marks of `{draw.exercise.name}`. {verdict.detail}"


def _dependants(loaded: checks.Checks, name: str) -> list[Exercise]:
    tainted = {name}
    for part in loaded.lesson.parts:
        if part.kind == "code" and part.role in (Role.GIVEN, Role.ANSWER):
            for line in analyse(part.solution).statements:
                tainted |= line.binds if analyse(line.text).reads & tainted else set()
    return [other for other in loaded.exercises.values() if other.name in tainted - {name}]
