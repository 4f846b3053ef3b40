"""Judges a notebook's answers against the hidden checks, which stay on this side of the channel."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from autograder.assignment.checks import Checks, Draw
from autograder.authoring import Exercise
from autograder.compare.calling import attempt, quiet
from autograder.compare.comparing import Trial
from autograder.compare.diagnosis import Verdict, judge
from autograder.compare.status import Status
from autograder.compare.values import Failure, show
from autograder.disk import checksum
from autograder.sandbox.kernel import Kernel
from autograder.sandbox.session import Died, Session


class Examiner:
    """Examines one notebook's exercises, in the order of the lesson.

    After a wrong function, later ones borrow the reference's. Those get the student's arguments,
    however large, so they too run confined, in `lender`.
    """

    def __init__(self, checks: Checks, kernel: Kernel, lender: Kernel) -> None:
        self.checks = checks
        self._kernel = kernel
        self._lender = lender
        self._lender_is_ready = False
        self._seconds = kernel.limits.exercise_seconds
        self._wrong: list[str] = []
        self._fatal: set[str] = set()  # functions that killed the child
        self._lent: set[str] = set()  # to the exercise at hand

    def examine(self, draw: Draw) -> Verdict:
        exercise = draw.exercise
        self._lent = set()
        verdict = self._judge(draw, self._to_borrow(exercise))
        if verdict.status is Status.PASSED:
            return verdict
        if not exercise.rules.is_short_answer and exercise.name not in self._wrong:
            self._wrong.append(exercise.name)
        # It may have been written to fit the student's own earlier function. Then it passes, but
        # is still replaced whenever that one is.
        if self._lent and self._fatal.isdisjoint([exercise.name, *self._lent]):
            unaided = self._judge(draw, [])
            if unaided.status is Status.PASSED:
                return unaided
        return verdict

    def behaviour(self, exercise: Exercise) -> str:
        """A digest of what an answer gives on fixed inputs, to group those that behave alike."""
        if exercise.name in self._fatal:
            return ""
        trials = self.checks.visible(exercise).trials

        def results(session: Session) -> str:
            texts = []
            for trial in trials:
                outcome = self._attempt(session, exercise, self._to_borrow(exercise), trial)
                texts.append(outcome.text if isinstance(outcome, Failure) else show(outcome))
            return " ".join(texts)

        try:
            with quiet():
                return checksum(self._kernel.within(self._seconds, results).encode())[:12]
        except Died:
            return ""

    def _to_borrow(self, exercise: Exercise) -> list[str]:
        return [name for name in self._wrong if name != exercise.name]

    def _judge(self, draw: Draw, borrow: Sequence[str]) -> Verdict:
        exercise = draw.exercise

        def judge_in(session: Session) -> Verdict:
            outcome = functools.partial(self._attempt, session, exercise, borrow)
            variables = functools.partial(session.variables, exercise.name)
            return judge(outcome, draw.trials, exercise.rules, draw.mistakes, variables)

        try:
            with quiet():
                verdict = self._kernel.within(self._seconds, judge_in)
        except Died as death:
            self._fatal.add(exercise.name)
            return Verdict(Status.FAILED, f"`{exercise.name}` {death}.")
        return replace(verdict, detail=verdict.detail[:1000])

    def _attempt(
        self, session: Session, exercise: Exercise, borrow: Sequence[str], trial: Trial
    ) -> Any:
        def call(*inputs: Any) -> Any:
            lend = functools.partial(self._lend, session)
            value = session.call(exercise.rules, inputs, borrow, lend)
            if isinstance(value, Failure):
                raise value
            return value

        return attempt(call, trial, exercise.rules, vars(self.checks.reference))

    def _lend(self, borrower: Session, name: str, inputs: list[Any]) -> Any:
        if not self._lender_is_ready:
            self._lender.run(self.checks.reference_source, self._lender.limits.cell_seconds)
            self._lender_is_ready = True
        self._lent.add(name)

        def timed_call(lender: Session) -> tuple[Any, float]:
            before = lender.seconds_used
            value = lender.call(self.checks.exercises[name].rules, inputs)
            return value, lender.seconds_used - before

        value, seconds = self._lender.within(self._seconds, timed_call)
        borrower.charge(seconds)
        if isinstance(value, Failure):
            return Failure("lent", "")  # The reference's error messages might quote its code.
        return value
