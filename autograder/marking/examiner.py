"""Judges a notebook's answers against the hidden checks, which stay on this side of the channel."""

import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from autograder import selfcheck
from autograder.authoring import Exercise
from autograder.marking.checks import Checks, Draw
from autograder.marking.replay import Run
from autograder.sandbox.session import Died, Session
from autograder.selfcheck import FAILED, PASSED, Fault, Trial, Verdict


class Examiner:
    """Examines one notebook's exercises, in the order of the lesson."""

    def __init__(self, checks: Checks, run: Run, lender: Run) -> None:
        self.checks, self.run = checks, run
        # Lent functions get the student's arguments, however large, so they too run confined, in a child of their own.
        self._lender, self._lender_ready = lender, False
        self._wrong: list[str] = []
        self._fatal: set[str] = set()
        self._lent: set[str] = set()

    def examine(self, draw: Draw) -> Verdict:
        exercise = draw.exercise
        borrow = [name for name in self._wrong if name != exercise.name]
        self._lent = set()
        verdict = self._judge(draw, borrow)
        if verdict.status == PASSED:
            return verdict
        if exercise.rules.decimals is None and exercise.name not in self._wrong:
            self._wrong.append(exercise.name)
        # It may have been written to fit the student's own earlier function. Then it passes, but is still replaced
        # whenever that one is.
        if self._lent and not (self._lent | {exercise.name}) & self._fatal:
            own = self._judge(draw, [])
            return own if own.status == PASSED else verdict
        return verdict

    def behaviour(self, exercise: Exercise) -> str:
        """A digest of what an answer gives on fixed inputs, which groups wrong answers that behave alike."""
        if exercise.name in self._fatal:
            return ""
        trials = self.checks.visible(exercise).trials
        borrow = [name for name in self._wrong if name != exercise.name]

        def results(session: Session) -> str:
            outcomes = (self._attempt(session, exercise, trial, borrow) for trial in trials)
            return " ".join(item.text if isinstance(item, Fault) else selfcheck.show(item) for item in outcomes)

        with contextlib.suppress(Died), selfcheck.quiet():
            text = self.run.within(self.run.setup.limits.exercise_seconds, results)
            return hashlib.sha256(text.encode()).hexdigest()[:12]
        return ""

    def _judge(self, draw: Draw, borrow: Sequence[str]) -> Verdict:
        exercise = draw.exercise

        def judge(session: Session) -> Verdict:
            return selfcheck.judge(
                lambda trial: self._attempt(session, exercise, trial, borrow),
                draw.trials,
                exercise.rules,
                draw.mistakes,
                lambda: session.variables(exercise.name),
            )

        try:
            with selfcheck.quiet():
                verdict = self.run.within(self.run.setup.limits.exercise_seconds, judge)
        except Died as death:
            self._fatal.add(exercise.name)
            return Verdict(FAILED, f"`{exercise.name}` {death}.")
        return replace(verdict, detail=verdict.detail[:1000])

    def _attempt(self, session: Session, exercise: Exercise, trial: Trial, borrow: Sequence[str]) -> Any:
        def call(*inputs: Any) -> Any:
            value = session.call(exercise.rules, inputs, borrow, lambda name, given: self._lend(session, name, given))
            if isinstance(value, Fault):
                raise value
            return value

        return selfcheck.attempt(call, trial, exercise.rules, vars(self.checks.reference))

    def _lend(self, borrower: Session, name: str, inputs: list[Any]) -> Any:
        limits = self.run.setup.limits
        if not self._lender_ready:
            self._lender.cell(self.checks.reference_source, limits.cell_seconds)
            self._lender_ready = True
        self._lent.add(name)

        def call(lender: Session) -> Any:
            before = lender.used
            try:
                return lender.call(self.checks.exercises[name].rules, inputs)
            finally:
                spent.append(lender.used - before)

        spent: list[float] = []
        value = self._lender.within(limits.exercise_seconds, call)
        borrower.charge(sum(spent))
        # The reference's error messages might quote its code.
        return Fault("lent", "") if isinstance(value, Fault) else value
