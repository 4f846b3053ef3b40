"""The generated files that come from running the author's code: the self-check's data and the worked notebook."""

import dataclasses
import json

from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.marking.checks import Checks
from autograder.marking.marker import outputs_of
from autograder.marking.replay import Run
from autograder.notebooks.lesson import Assignment, Lesson
from autograder.notebooks.reference import unmarked
from autograder.pages import ipynb
from autograder.sandbox.confine import mode_for_own_code
from autograder.sandbox.session import Died, Setup
from autograder.selfcheck import encode, quiet


def self_check_data(checks: Checks) -> bytes:
    """The outcomes of the reference and of each mistake on fixed inputs. It holds no code."""
    stored = {}
    for name, exercise in checks.exercises.items():
        draw = checks.visible(exercise)
        trials = draw.trials
        with quiet():
            mistakes = [
                [known.name, known.hint, encode([known.outcome(index) for index in range(len(trials))])]
                for known in draw.mistakes
            ]
        stored[name] = {
            "rules": dataclasses.asdict(exercise.rules),
            "trials": [{key: encode(value) for key, value in vars(trial).items()} for trial in trials],
            "mistakes": mistakes,
        }
    return json.dumps(stored, separators=(",", ":")).encode() + b"\n"


def worked(assignment: Assignment, lesson: Lesson, where: str, limits: Limits) -> bytes:
    """The solution, run from top to bottom with its illustrations."""
    patient = dataclasses.replace(limits, notebook_seconds=10 * limits.notebook_seconds)
    cells = []
    with Run(Setup(assignment.files, assignment.imports, patient, mode_for_own_code())) as run:
        for number, part in enumerate(lesson.parts, 1):
            source, place = unmarked(part.solution), f"{where}, cell {number} (`{part.grade_id or part.id}`)"
            try:
                ran = run.cell(source, limits.notebook_seconds) if part.kind == "code" else None
            except Died as death:
                raise Refusal(f"{place} {death}.") from None
            # An ordinary assignment may show an error on purpose.
            if ran and assignment.checks and (problem := ran.error or "; ".join(ran.skipped)):
                raise Refusal(f"{place} does not run in the solution: {problem}")
            cells.append(ipynb.cell(part.kind, part.id, source, {}, outputs_of(ran) if ran else ()))
    return ipynb.notebook(lesson, cells, indent=1)
