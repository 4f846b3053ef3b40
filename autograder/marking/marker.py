"""Runs one repaired notebook from top to bottom, and marks each graded cell as it is reached."""

import ast
import hashlib
from dataclasses import dataclass, replace

from autograder.marking import asserts
from autograder.marking.checks import Checks
from autograder.marking.examiner import Examiner
from autograder.marking.replay import Run
from autograder.marking.result import AWAITS_MARK, Mark, Sheet
from autograder.notebooks.cells import Output
from autograder.notebooks.code import DEFINITIONS, Statement, analyse, essence
from autograder.notebooks.lesson import Lesson, Part, Role
from autograder.notebooks.repair import Step
from autograder.sandbox.session import Died, Ran, Setup
from autograder.selfcheck import FAILED, NOT_ATTEMPTED, PASSED, Verdict

LEASH = 0.05  # After one endless loop, a cell that carries no mark gets this share of its time.
MOST_NOTES = 30


@dataclass(frozen=True)
class Shown:
    """A cell of the graded notebook, with its outputs for the instructor and those that the student may see."""

    step: Step
    outputs: tuple[Output, ...]
    public: tuple[Output, ...]
    mark: Mark | None


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(map(essence, texts)).encode()).hexdigest()[:16]


def mark_notebook(
    lesson: Lesson, steps: list[Step], notes: list[str], setup: Setup, checks: Checks | None
) -> tuple[Sheet, list[Shown]]:
    with Run(setup) as run, Run(replace(setup, files={})) as lender:
        marker = _Marker(lesson, steps, run, Examiner(checks, run, lender) if checks else None)
        shown = [item for item in map(marker.take, steps) if not item.step.hidden]
    notes = [*notes, *marker.notes[:MOST_NOTES]]
    return Sheet(lesson.name, tuple(item.mark for item in shown if item.mark), marker.answers, tuple(notes)), shown


class _Marker:
    def __init__(self, lesson: Lesson, steps: list[Step], run: Run, examiner: Examiner | None) -> None:
        self.lesson, self.run, self.examiner = lesson, run, examiner
        self.limits = run.setup.limits
        # The inputs depend on the code, so a regrade repeats them and no answer can know them in advance.
        self.seed = int(_digest(*(step.source for step in steps if step.role in (None, Role.ANSWER))), 16)
        self.notes: list[str] = []
        self.answers: dict[str, str] = {}
        self.above: list[Step] = []  # the answers that the next test cell is about
        self.tested = False
        self.trouble: dict[Step, str] = {}  # why an answer cell did not run to its end
        self.discreet = False

    def take(self, step: Step) -> Shown:
        part, mark = step.part, None
        if part and part.role is Role.ANSWER:
            self.answers[part.grade_id] = "" if step.blank else _digest(step.source)
            if step.kind == "code":
                self.above, self.tested = [*([] if self.tested else self.above), step], False
        if part and part.role is Role.TEST:
            self.answers[part.grade_id] = _digest(*(answer.source for answer in self.above))
            self.tested = True
            if self.examiner:
                return Shown(step, (), (), self._examine(part, self.examiner))
            outputs, mark = self._assert(part)
        elif step.kind == "code" and not step.skip:
            outputs = self._run(step)
        else:
            outputs = step.saved
        if part and part.points is not None and mark is None:
            verdict = Verdict(NOT_ATTEMPTED if step.blank else AWAITS_MARK)
            mark = Mark(part.grade_id, part.grade_id, part.points, 0.0 if step.blank else None, verdict)
        return Shown(
            step, outputs, (step.saved if step.role is not Role.TEST else ()) if self.discreet else outputs, mark
        )

    def _run(self, step: Step) -> tuple[Output, ...]:
        expendable = step.part is None or (step.role is Role.ANSWER and self.examiner)
        seconds = self.limits.cell_seconds * (LEASH if expendable and self.run.timed_out else 1)
        label = f"Cell {step.number}" if step.number else "A given cell"
        try:
            ran = self.run.cell(step.source, seconds)
        except Died as death:
            self.trouble[step] = f"Its cell {death}."
            self.notes.append(f"{label} {death}, so it was dropped.")
            self._keep_definitions(step)
            return (Output("error", f"This cell {death}, so it was dropped."),)
        if ran.skipped:
            self.notes.append(
                f"{label}: skipped {'a statement' if self.discreet else '; '.join(ran.skipped[:3])[:400]}."
            )
        if ran.error and not (step.blank or step.hidden) and ran.error.kind not in ("NotImplementedError", "NotYet"):
            error = asserts.describe(ran.error, self.discreet)
            self.trouble[step] = f"Its cell stopped at line {ran.error.line} with {error}."
            if step.part is None:
                self.notes.append(f"{label} stopped with {error[:200]}. The cells after it still ran.")
        return outputs_of(ran)

    def _keep_definitions(self, step: Step) -> None:
        """Saves what is harmless of a dropped cell, apart from a scratch cell's own versions of the answers."""
        barred = frozenset() if step.part else self.lesson.answer_names

        def harmless(line: Statement) -> bool:
            constant = isinstance(line.node, ast.Assign) and isinstance(line.node.value, ast.Constant | ast.List)
            return (constant and bool(step.part) or isinstance(line.node, DEFINITIONS)) and not line.binds & barred

        if (kept := analyse(step.source).keep(harmless)) and essence(kept) != essence(step.source):
            try:
                self.run.cell(kept, self.limits.cell_seconds * LEASH * 5)
            except Died:
                return

    def _assert(self, part: Part) -> tuple[tuple[Output, ...], Mark]:
        self.discreet |= part.source != part.full_source
        score: float | None
        try:
            ran = self.run.cell(part.full_source, self.limits.cell_seconds, test=True)
            outputs, (score, verdict) = outputs_of(ran), asserts.mark(part, ran, self.discreet)
        except Died as death:
            outputs, score, verdict = (
                (Output("error", f"This cell {death}."),),
                0.0,
                Verdict(FAILED, f"The test {death}."),
            )
        return outputs, Mark(
            part.grade_id, part.grade_id, part.points or 0.0, score, self._explained(verdict, self.above)
        )

    def _examine(self, part: Part, examiner: Examiner) -> Mark:
        exercise = examiner.checks.exercises[part.grade_id]
        verdict = examiner.examine(examiner.checks.draw(exercise, self.seed))
        verdict = self._explained(
            verdict, [step for step in self.above if step.part and exercise.name in step.part.names]
        )
        behaviour = examiner.behaviour(exercise) if verdict.status == FAILED and not verdict.mistake else ""
        score = float(exercise.points) if verdict.status == PASSED else 0.0
        return Mark(part.grade_id, exercise.title, float(exercise.points), score, verdict, behaviour)

    def _explained(self, verdict: Verdict, answers: list[Step]) -> Verdict:
        """A failure, in the light of what became of the answer cells."""
        if verdict.status != FAILED:
            return verdict
        if answers and all(step.blank for step in answers):
            return Verdict(NOT_ATTEMPTED, "The answer cell is as it was released.")
        return replace(verdict, detail=" ".join([verdict.detail, *filter(None, map(self.trouble.get, answers))]))


def outputs_of(ran: Ran) -> tuple[Output, ...]:
    error = (
        [Output("error", "\n".join([*(f"in: {line}" for line in ran.error.code), str(ran.error)]))] if ran.error else []
    )
    return (*ran.outputs, *error)
