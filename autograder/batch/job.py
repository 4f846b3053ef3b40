"""Grades one submission. It touches no course folder, so it can run on any machine."""

import functools
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import autograder
from autograder.errors import GraderFault, Refusal, Ungradable
from autograder.limits import Limits
from autograder.marking import checks
from autograder.marking.marker import Shown, mark_notebook
from autograder.marking.result import Basis, Mark, Outcome, Result, Sheet
from autograder.notebooks.choose import choose
from autograder.notebooks.files import Files, digest
from autograder.notebooks.lesson import Assignment, Lesson, Role
from autograder.notebooks.repair import Step, repair
from autograder.pages import feedback, ipynb
from autograder.sandbox.confine import Mode
from autograder.sandbox.session import Setup
from autograder.selfcheck import NOT_ATTEMPTED, Verdict


@functools.cache
def engine_version() -> str:
    """A digest of this package's own files, which changes with any release or patch."""
    folder = Path(autograder.__file__).parent
    paths = [*folder.rglob("*.py"), *folder.rglob("*.html")]
    return digest({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})[:16]


@dataclass(frozen=True)
class Job:
    """What is the same for every submission of an assignment."""

    assignment: Assignment
    limits: Limits
    mode: Mode

    def basis(self, work: str) -> Basis:
        return Basis(work, self.assignment.fingerprint, f"{engine_version()} {self.mode} {vars(self.limits).values()}")


@dataclass(frozen=True)
class Graded:
    result: Result
    files: Files = field(default_factory=dict)  # for autograded/
    bodies: dict[str, str] = field(default_factory=dict)  # for the feedback pages, by notebook


def grade(job: Job, files: Files) -> Graded:
    basis = job.basis(digest(files))
    try:
        return _grade(job, files, basis)
    except Ungradable as error:
        return Graded(Result(Outcome.UNGRADABLE, basis, str(error)))
    except (GraderFault, Refusal) as error:
        return fault(basis, str(error))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return fault(basis, f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}")


def fault(basis: Basis, cause: str) -> Graded:
    return Graded(Result(Outcome.GRADER_FAULT, basis, f"The grader failed, through no fault of the student: {cause}"))


def _grade(job: Job, files: Files, basis: Basis) -> Graded:
    assignment = job.assignment
    choices = choose(assignment, files, job.limits)
    loaded = None if assignment.checks is None else checks.load(assignment)
    outputs: Files = {}
    sheets, bodies = [], {}
    for lesson in assignment.lessons:
        if choice := choices.get(lesson.name):
            steps, notes = repair(choice.match)
            setup = Setup(choice.files, assignment.imports, job.limits, job.mode)
            sheet, shown = mark_notebook(lesson, steps, [*choice.notes, *notes], setup, loaded)
            outputs |= {name: data for name, data in choice.files.items() if name.endswith(".py") and "/" not in name}
        else:
            sheet, shown = _not_handed_in(lesson)
        sheets.append(sheet)
        outputs[f"{lesson.name}.ipynb"] = ipynb.autograded(lesson, shown)
        bodies[lesson.name] = feedback.body(assignment, shown)
    own = {name: data for name, data in outputs.items() if assignment.files.get(name) != data}
    return Graded(Result(Outcome.GRADED, basis, sheets=tuple(sheets)), own, bodies)


def _not_handed_in(lesson: Lesson) -> tuple[Sheet, list[Shown]]:
    """One notebook of several is absent, and gets zero as under nbgrader."""
    marks = tuple(
        Mark(part.grade_id, part.grade_id, part.points, 0.0, Verdict(NOT_ATTEMPTED))
        for part in lesson.parts
        if part.points is not None
    )
    answers = {part.grade_id: "" for part in lesson.parts if part.role in (Role.ANSWER, Role.TEST)}
    shown = [Shown(Step(part.kind, part.source, part), (), (), None) for part in lesson.parts]
    return Sheet(lesson.name, marks, answers, (f"{lesson.name}.ipynb was not handed in.",)), shown
