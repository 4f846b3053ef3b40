"""Proves an assignment's checks, by putting its solution, blank, mistakes and right variants through the grader."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from autograder.batch.job import Job, grade
from autograder.building import release, sample
from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.marking import checks
from autograder.marking.examiner import Examiner
from autograder.marking.replay import Run
from autograder.marking.result import Mark, Outcome
from autograder.notebooks.code import analyse
from autograder.notebooks.lesson import Assignment, Role
from autograder.sandbox.confine import mode_for_own_code
from autograder.sandbox.session import Died, Setup
from autograder.selfcheck import FAILED, PASSED, Verdict


@dataclass(frozen=True)
class Claim:
    """One thing to prove. Without an exercise it is about the whole solution, or the `blank`."""

    assignment: Assignment
    released: dict[str, bytes]
    limits: Limits
    seeds: range
    exercise: str | None = None
    variant: int | None = None  # None is the solution
    blank: bool = False

    @property
    def kind(self) -> str:
        if self.exercise is None or self.variant is None:
            return "blank" if self.blank else "solution"
        variant = checks.load(self.assignment).exercises[self.exercise].variants[self.variant]
        return "right variant" if variant.hint is None else "mistake"


def claims(assignment: Assignment, released: dict[str, bytes], limits: Limits, seeds: int) -> Iterator[Claim]:
    whole = Claim(assignment, released, limits, range(1, seeds + 1))
    yield from (whole, replace(whole, blank=True))
    if assignment.checks is not None:
        for name, exercise in checks.load(assignment).exercises.items():
            for variant in (None, *range(len(exercise.variants))):
                yield replace(whole, exercise=name, variant=variant)


def prove(claims: list[Claim], index: int) -> list[str]:
    """What is wrong with the checks, if anything. A worker is given the list once, and then only indices."""
    claim = claims[index]
    return list(_prove_whole(claim) if claim.exercise is None else _prove_variant(claim, claim.exercise))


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
    where = f"{claim.assignment.name}: the {claim.kind}"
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


def _prove_variant(claim: Claim, name: str) -> Iterator[str]:
    assignment, loaded = claim.assignment, checks.load(claim.assignment)
    exercise = loaded.exercises[name]
    variant = None if claim.variant is None else exercise.variants[claim.variant]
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
            if objection := _objection(_self_check(run, name), mistake):
                yield f"{where} {objection} (in the self-check)"
        except Died as death:
            yield f"{where} {death}"
            return
        examiner = Examiner(loaded, run, lender)
        objections = {seed: _objection(examiner.examine(exercise, seed), mistake) for seed in claim.seeds}
        if false := [seed for seed in claim.seeds if objections[seed]]:
            yield f"{where} {objections[false[0]]} (on {len(false)} of {len(claim.seeds)} seeds, first {false[0]})"
            return
        # The exercises that build on this one must not pay for it.
        for other in _dependants(loaded, name) if variant else ():
            if (verdict := examiner.examine(loaded.exercises[other], 1)).status != PASSED:
                yield f"{where} also costs the marks of `{other}`. {verdict.detail}"


def _dependants(loaded: checks.Checks, name: str) -> list[str]:
    tainted = {name}
    for part in loaded.lesson.parts:
        if part.kind == "code" and part.role in (Role.GIVEN, Role.ANSWER):
            for line in analyse(part.solution).statements:
                tainted |= line.binds if analyse(line.text).reads & tainted else set()
    return [other for other in loaded.exercises if other in tainted - {name}]
