"""A course that began under stock nbgrader, with its own settings and its own clutter."""

import sqlite3

import pytest

from autograder.errors import Refusal
from support import configure, grade_class, insert, run, solved, submit
from support.stock import cell, nbgrader, save

NAME = "perceptron"


@pytest.mark.parametrize(
    "settings, seconds",
    [
        (["c.ExecutePreprocessor.timeout = 300"], 300),
        (["c.Execute.timeout = 90", "c.ExecutePreprocessor.timeout = 300"], 90),
        (["c.Execute.timeout = None"], 3600),
        (["c.Execute.timeout = 90", "c.Limits.cell_seconds = 7"], 7),
    ],
)
def test_a_courses_timeout_is_the_limit(course, settings, seconds):
    limits = configure(course, *settings).limits
    assert limits.cell_seconds == seconds < limits.notebook_seconds


def test_the_timeout_reaches_the_grader(course):
    submit(course, "a", NAME, insert(solved(), "predict", "import time; time.sleep(3)"))
    (grade,) = grade_class(configure(course, "c.ExecutePreprocessor.timeout = 1")).grades
    assert "ran for more than 1 seconds" in grade.notes[NAME][0]
    with pytest.raises(Refusal, match="Execute.timeout must be a number"):
        grade_class(configure(course, "c.Execute.timeout = 'long'"))


def test_unused_settings_are_named_once_and_a_module_beside_the_config_is_found(course):
    (course.root / "sample_local.py").write_text("LINES = 5")
    course = configure(
        course,
        "import sample_local",
        "c.LimitOutput.max_lines = sample_local.LINES",
        "c.Execute.timeout = 60",
        "c.Execute.execute_retries = 2",
        "c.ClearHiddenTests.enforce_metadata = True",
    )
    named = "settings of nbgrader_config.py: Execute.execute_retries, LimitOutput.max_lines."
    assert named in run(course, "set16", "release", NAME, "--zip", "a.zip")
    course = configure(course, "c.Set16.shared_folder = []")
    assert "nbgrader_config.py: Set16.shared_folder." in nbgrader(
        course, "generate_assignment", NAME
    )
    assert "does not use" not in nbgrader(course, "generate_assignment", NAME)


def test_one_assignment_that_is_refused_stops_no_other(course):
    save(course.source("drafts") / "idea.ipynb", [cell("test", "no points", "pass")])
    for name in ("drafts", NAME):
        submit(course, "a", name, solved())
    for command, done in (("build", "perceptron: up to date"), ("grade", "Graded 1 submission")):
        output = run(course, "set16", command, status=1)
        assert done in output and "set16: assignments/drafts/idea.ipynb, cell 1" in output


def test_a_name_that_the_exchange_cannot_take_and_an_old_gradebook(course):
    save(course.source("a+b") / "sum.ipynb", [cell("test", "t", "pass", 1)])
    refusal = run(course, "set16", "release", "a+b", status=1)
    assert "no + in an assignment's name" in refusal and "Traceback" not in refusal
    with sqlite3.connect(course.gradebook) as db:
        db.execute("ALTER TABLE assignment RENAME course_id TO absent")
    assert "nbgrader db upgrade" in run(course, "set16", "build", NAME, status=1)
