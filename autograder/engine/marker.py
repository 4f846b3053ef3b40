"""Runs one repaired notebook from top to bottom, and marks each graded cell as it is reached."""

import ast
import contextlib
from dataclasses import replace

from autograder.compare.diagnosis import Verdict
from autograder.compare.status import Status
from autograder.engine import asserts
from autograder.engine.answers import Answers, whole_answer
from autograder.engine.examiner import Examiner
from autograder.engine.result import GradedCell, Mark
from autograder.notebook.cells import Output
from autograder.notebook.code import Statement, text_digest, trimmed
from autograder.notebook.lesson import Lesson, LessonCell, Role
from autograder.notebook.repair import Step
from autograder.sandbox.kernel import Kernel
from autograder.sandbox.session import Died

# Shares of `cell_seconds`: for a cell that carries no mark, after one endless loop; and for the
# definitions of a dropped cell.
AFTER_TIMEOUT, FOR_DEFINITIONS = 0.05, 0.25
MOST_NOTES = 30


class Marker:
    def __init__(self, lesson: Lesson, kernel: Kernel, examiner: Examiner | None) -> None:
        self.marks: list[Mark] = []
        self.cells: list[GradedCell] = []
        self.notes: list[str] = []
        self.answers = Answers()
        self._lesson = lesson
        self._kernel = kernel
        self._examiner = examiner
        self._slots = {id(cell): slot for slot, cell in enumerate(lesson.cells)}
        self._steps: list[Step] = []
        self._answer_steps: dict[str, Step] = {}
        self._trouble: dict[Step, str] = {}  # why a cell did not run to its end
        self._saw_hidden_test = False

    def mark(self, steps: list[Step]) -> None:
        # The inputs depend on the code, so a regrade repeats them and no answer can foresee them.
        theirs = [step for step in steps if step.role in (None, Role.ANSWER)]
        seed = int(text_digest(*(step.source for step in theirs if step.kind == "code")), 16)
        self._steps = steps
        for step in steps:
            self._take(step, seed)

    def _take(self, step: Step, seed: int) -> None:
        released, is_code = step.released, step.kind == "code"
        if released:
            whole = step.source
            if released.role is Role.ANSWER:
                whole = whole_answer(step, self._steps, self._kernel.setup.files)
            self.answers.add(released.role, released.grade_id, is_code, whole, step.blank)
            if released.role is Role.ANSWER:
                self._answer_steps[released.grade_id] = step

        if released and released.role is Role.TEST:
            if self._examiner:
                self._examine(released, self._examiner, seed)
                outputs: tuple[Output, ...] = ()
            else:
                outputs = self._run_asserts(released)
        else:
            outputs = self._run(step) if is_code and not step.skip else step.saved
            if released and released.points is not None:
                self._leave_to_a_person(released, step.blank)

        if not step.hidden:
            public = outputs
            if self._saw_hidden_test:
                public = () if step.role is Role.TEST else step.saved
            slot = self._slots.get(id(released))
            self.cells.append(GradedCell(slot, step.kind, step.source, outputs, public))

    def _note(self, step: Step, text: str) -> None:
        label = f"Cell {step.number}" if step.number else "A given cell"
        if len(self.notes) < MOST_NOTES:
            self.notes.append(label + text)

    def _add_mark(self, cell: LessonCell, score: float | None, verdict: Verdict) -> None:
        name = cell.grade_id
        self.marks.append(Mark(self._lesson.name, name, name, cell.points or 0.0, score, verdict))

    def _run(self, step: Step) -> tuple[Output, ...]:
        seconds = self._kernel.limits.cell_seconds
        is_expendable = step.role is None or (step.role is Role.ANSWER and self._examiner)
        if is_expendable and self._kernel.timed_out:
            seconds *= AFTER_TIMEOUT
        try:
            ran = self._kernel.run(step.source, seconds)
        except Died as death:
            self._trouble[step] = f"Its cell {death}."
            self._note(step, f" {death}, so it was dropped.")
            self._keep_definitions(step)
            return (Output("error", f"This cell {death}, so it was dropped."),)

        if ran.skipped and self._saw_hidden_test:
            self._note(step, ": skipped a statement.")
        elif ran.skipped:
            self._note(step, f": skipped {'; '.join(ran.skipped[:3])[:400]}.")
        is_unwritten = step.blank or step.hidden
        if (
            ran.error
            and not is_unwritten
            and ran.error.kind not in ("NotImplementedError", "NotYet")
        ):
            error = asserts.describe(ran.error, self._saw_hidden_test)
            self._trouble[step] = f"Its cell stopped at line {ran.error.line} with {error}."
            if step.role is None:
                self._note(step, f" stopped with {error[:200]}. The cells after it still ran.")
        return ran.shown()

    def _keep_definitions(self, step: Step) -> None:
        """Saves what is harmless of a dropped cell, but not a scratch cell's copy of an answer."""

        def is_harmless(statement: Statement) -> bool:
            if step.released is None:
                return statement.is_definition and not statement.binds & self._lesson.answer_names
            if isinstance(statement.node, ast.Assign):
                return isinstance(statement.node.value, ast.Constant | ast.List)
            return statement.is_definition

        kept = step.code.keep(is_harmless)
        if kept and trimmed(kept) != trimmed(step.source):
            with contextlib.suppress(Died):
                self._kernel.run(kept, self._kernel.limits.cell_seconds * FOR_DEFINITIONS)

    def _leave_to_a_person(self, cell: LessonCell, blank: bool) -> None:
        if blank:
            self._add_mark(cell, 0.0, Verdict(Status.NOT_ATTEMPTED))
        else:
            self._add_mark(cell, None, Verdict(Status.AWAITING))

    def _run_asserts(self, test: LessonCell) -> tuple[Output, ...]:
        self._saw_hidden_test |= test.has_hidden_text
        try:
            ran = self._kernel.run(test.full_source, self._kernel.limits.cell_seconds, is_test=True)
            outputs = ran.shown()
            score, verdict = asserts.mark(test, ran, self._saw_hidden_test)
        except Died as death:
            outputs = (Output("error", f"This cell {death}."),)
            score, verdict = 0.0, Verdict(Status.FAILED, f"The test {death}.")
        self._add_mark(test, score, self._explained(verdict, self._answers_above()))
        return outputs

    def _examine(self, test: LessonCell, examiner: Examiner, seed: int) -> None:
        exercise = examiner.checks.exercises[test.grade_id]
        verdict = examiner.examine(examiner.checks.draw(exercise, seed))
        answers = [step for step in self._answers_above() if exercise.name in step.names]
        verdict = self._explained(verdict, answers)
        behaviour = ""
        if verdict.status is Status.FAILED and not verdict.mistake:
            behaviour = examiner.behaviour(exercise)
        points = float(exercise.points)
        score = points if verdict.status is Status.PASSED else 0.0
        notebook, title = self._lesson.name, exercise.title
        self.marks.append(Mark(notebook, test.grade_id, title, points, score, verdict, behaviour))

    def _answers_above(self) -> list[Step]:
        return [self._answer_steps[grade_id] for grade_id in self.answers.above]

    def _explained(self, verdict: Verdict, answers: list[Step]) -> Verdict:
        """A failure, in the light of what became of the answer cells."""
        if verdict.status is not Status.FAILED:
            return verdict
        if answers and all(step.blank for step in answers):
            return Verdict(Status.NOT_ATTEMPTED, "The answer cell is as it was released.")
        troubles = [self._trouble[step] for step in answers if step in self._trouble]
        return replace(verdict, detail=" ".join([verdict.detail, *troubles]))
