"""Attempts by a model that had only the released folder, and played a student new to numpy.

Each is model-labelled: `right`, by the lesson's text, and the `mistake` that feedback must name,
if it has a name.
"""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from autograder.assignment import checks
from autograder.assignment.reference import solution
from autograder.engine.examiner import Examiner
from autograder.limits import Limits
from autograder.notebook.lesson import Role
from autograder.sandbox.confine import mode_for_own_code
from autograder.sandbox.kernel import Kernel
from autograder.sandbox.session import Setup
from support import NAMES, assignment

BANK = Path(__file__).parent.parent / "bank"


@pytest.mark.parametrize("name", NAMES)
def test_each_attempt_gets_its_verdict(name):
    built = assignment(name)
    loaded = checks.load(built)
    answers = solution(loaded.lesson)
    cells = [
        part
        for part in loaded.lesson.cells
        if part.kind == "code" and part.role in (Role.GIVEN, Role.ANSWER)
    ]
    program = "\n".join(answers.get(part.grade_id, part.source) for part in cells)
    setup = Setup(built.files, built.imports, Limits(), mode_for_own_code(), lenient=True)
    draws = {key: loaded.draw(exercise, seed=16) for key, exercise in loaded.exercises.items()}
    attempts = tomllib.loads((BANK / f"{name}.toml").read_text(encoding="utf-8"))["attempt"]
    assert {attempt["exercise"] for attempt in attempts if attempt["right"]} == draws.keys()

    found, expected = [], []
    for attempt in attempts:
        with Kernel(setup) as kernel, Kernel(replace(setup, files={})) as lender:
            kernel.run(f"{program}\ndel {attempt['exercise']}", 20)
            kernel.run(attempt["code"], 20)
            verdict = Examiner(loaded, kernel, lender).examine(draws[attempt["exercise"]])
        label = f"{attempt['exercise']}: {attempt['about']}"
        found.append((label, verdict.status == "passed", verdict.mistake))
        expected.append((label, attempt["right"], attempt.get("mistake", "")))
    assert found == expected
