"""Ordinary assignments get the marks that stock nbgrader gives them, except where it is wrong."""

import json
import shutil
from pathlib import Path

import nbgrader as package
import pytest
from nbconvert import HTMLExporter

from autograder.assignment.reference import solution
from autograder.building.sample import filled_in
from autograder.errors import Refusal
from autograder.operations.build import build
from support import edit_source, submit
from support.stock import (
    DOT,
    PASTED,
    adopt,
    answer,
    cell,
    exported,
    gradebook,
    nbgrader,
    save,
    stock_course,
    stored,
)

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")  # nbgrader's own
GUIDE = Path(package.__file__).parent / "docs" / "source" / "user_guide"
HIDDEN = "### BEGIN HIDDEN TESTS\nassert double(40417) == 80834\n### END HIDDEN TESTS"
SCHEME = "=== BEGIN MARK SCHEME ===\nOne point for each axis label.\n=== END MARK SCHEME ==="
FIRST = [
    cell("given", "imports", "import sys, warnings\nimport numpy as np"),
    answer("double-answer", "double(x)", "return 2 * x"),
    cell("test", "visible", "assert double(2) == 4", 1),
    cell("test", "close", "assert np.allclose(double(1.5), 3)", 1),
    cell("test", "partial", "sum(0.5 * (double(x) == 2 * x) for x in (0, 2, 3, 4))", 2),
    cell("test", "hidden", f"assert double(0) == 0\n{HIDDEN}", 2),
    cell("test", "complains", "if not double(5) == 10:\n    print('not 10', file=sys.stderr)", 1),
    cell("manual", "why", "Because it adds x to itself.", 2, "markdown"),
    cell("task", "plot", f"Draw it.\n{SCHEME}", 2, "markdown"),
]
SECOND = [
    {
        **cell("given", "picture", "See ![a dot](attachment:dot.png).", kind="markdown"),
        "attachments": PASTED,
    },
    answer("mean-answer", "mean(values)", "return sum(values) / len(values)"),
    cell(
        "test",
        "mean",
        "data = values = [1, 2, 6]\nassert mean(values) == sum(values) / len(values)",
        3,
    ),
]
RIGHT, WRONG = "def double(x):\n    return x + x", "def double(x):\n    return x * x"
MEAN = "def mean(values):\n    return sum(values) / len(values)"
NOTHING = dict.fromkeys(
    ("visible", "close", "partial", "hidden", "complains", "why", "mean"), 0
) | {"plot": None}
FULL = {
    "visible": 1,
    "close": 1,
    "partial": 2,
    "hidden": 2,
    "complains": 1,
    "why": None,
    "plot": None,
    "mean": 3,
}


SOURCE_EDITS = {
    "tests": ("double(2) == 4", "double(3) == 6"),
    "given": ("import sys, warnings", "import sys"),
    "points": ('"points": 1', '"points": 0.5'),
}


def hand_in(course, student, name, notebook, **answers):
    released = (course.release(name) / f"{notebook}.ipynb").read_bytes()
    cells = {key if key == "why" else f"{key}-answer": text for key, text in answers.items()}
    submit(course, student, name, filled_in(released, cells), f"{notebook}.ipynb")


def twins(folder, *settings):
    """Two courses with the same sources, of which the second uses our config."""
    stock_course(folder, *settings)
    return folder, adopt(shutil.copytree(folder, folder.with_name("ours")))


def grade_both(stock, ours, name):
    shutil.copytree(ours.submitted(), stock / "submitted", dirs_exist_ok=True)
    for course in (stock, ours):
        nbgrader(course, "autograde", name)
    return stored(stock, name), stored(ours, name)


def cells(path):
    return [
        (cell["cell_type"], "".join(cell["source"]), cell["metadata"])
        for cell in json.loads(path.read_text())["cells"]
    ]


@pytest.mark.parametrize("name", ["ps1", "ps1_autotest"])
def test_nbgraders_example_course(tmp_path, name):
    shutil.copytree(GUIDE / "source", tmp_path / "stock" / "source")
    shutil.copy(GUIDE / "autotests.yml", tmp_path / "stock")
    stock, ours = twins(tmp_path / "stock", "c.IncludeHeaderFooter.header = 'source/header.ipynb'")
    for course in (stock, ours):
        nbgrader(course, "generate_assignment", name)
    lessons = build(ours, name).assignment.lessons
    for file in ("problem1.ipynb", "problem2.ipynb"):
        ours_cells, stock_cells = (
            cells(folder / "release" / name / file) for folder in (ours.root, stock)
        )
        # Autotests are salted afresh at each build.
        assert ours_cells == stock_cells if name == "ps1" else len(ours_cells) == len(stock_cells)
    if name == "ps1":
        shutil.copytree(GUIDE / "submitted", ours.submitted())
    else:
        for lesson in lessons:
            file = f"{lesson.name}.ipynb"
            submit(
                ours,
                "right",
                name,
                filled_in((ours.release(name) / file).read_bytes(), solution(lesson)),
                file,
            )
        submit(
            ours,
            "blank",
            name,
            (ours.release(name) / "problem1.ipynb").read_bytes(),
            "problem1.ipynb",
        )
    theirs, marks = grade_both(stock, ours, name)
    assert marks == theirs
    totals = {student: sum(filter(None, scores.values())) for student, scores in marks.items()}
    assert totals == (
        {"bitdiddle": 1.5, "hacker": 3} if name == "ps1" else {"blank": 0, "right": 3}
    )


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parity") / "stock"
    save(folder / "source" / "sums" / "first.ipynb", FIRST)
    save(folder / "source" / "sums" / "second.ipynb", SECOND)
    stock, ours = twins(folder)
    (stock / "gradebook.db").unlink()  # This one is to be stock's own work.
    for course in (stock, ours):
        nbgrader(course, "generate_assignment", "sums")
    hand_in(ours, "right", "sums", "first", double=RIGHT, why="It is x + x.")
    hand_in(ours, "right", "sums", "second", mean=MEAN)
    hand_in(ours, "wrong", "sums", "first", double=WRONG)
    hand_in(
        ours,
        "noisy",
        "sums",
        "first",
        double=RIGHT.replace("return", "print(x, file=sys.stderr); return"),
    )
    return stock, ours, *grade_both(stock, ours, "sums")


@pytest.mark.xdist_group("native-parity")
class TestAnAssignmentOfOurOwn:
    def test_the_marks_are_stocks(self, both):
        _, _, theirs, marks = both
        assert marks["right"] == theirs["right"] == FULL
        assert marks["wrong"] == theirs["wrong"] == {**NOTHING, "visible": 1, "partial": 1}

    def test_stderr_costs_marks_only_under_stock(self, both):
        _, _, theirs, marks = both
        assert theirs["noisy"] == NOTHING
        assert marks["noisy"] == {**FULL, "why": 0, "mean": 0}

    def test_a_picture_pasted_into_the_lesson_is_shown_to_the_marker(self, both):
        page, _ = HTMLExporter(template_name="basic").from_filename(
            both[1].autograded("right", "sums") / "second.ipynb"
        )
        assert DOT in page

    def test_feedback_shows_no_hidden_test_or_mark_scheme(self, both):
        _, ours, _, _ = both
        course = adopt(shutil.copytree(ours.root, ours.root.with_name("prying")))
        pry = "def double(x):\n    print(In[-1])\n    raise type(In[-1], (Exception,), {})(In[-1])"
        hand_in(course, "prying", "sums", "first", double=pry)
        for command in ("autograde", "generate_feedback"):
            nbgrader(course, command, "sums")
        assert "40417" in (course.autograded("prying", "sums") / "first.ipynb").read_text()
        pages = list(course.feedback().glob("*/sums/*.html"))
        assert len(pages) == 8
        for path in [*pages, *course.release("sums").iterdir()]:
            assert "40417" not in path.read_text() and "axis label" not in path.read_text(), path

    def test_a_course_graded_by_stock_is_adopted_whole(self, both):
        folder = shutil.copytree(both[0], both[0].with_name("adopted"))
        with gradebook(folder) as book:
            for student, grade_id, score in (
                ("right", "why", 1.5),
                ("right", "plot", 2),
                ("wrong", "plot", 0),
            ):
                grade = book.find_grade(grade_id, "first", "sums", student)
                grade.manual_score, grade.needs_manual_grade = score, False
            book.find_grade("visible", "first", "sums", "right").extra_credit = 0.25
            book.find_comment(
                "why", "first", "sums", "right"
            ).manual_comment = "Say why it holds for 0."
            book.update_or_create_student("right", first_name="Sample", last_name="One")
            book.add_assignment("last-term")
            book.add_submission("last-term", "right")
            book.db.commit()
        before = exported(folder)
        assert (before["sums", "right"]["score"], before["sums", "wrong"]["score"]) == (
            "13.75",
            "2.0",
        )
        course = adopt(folder)
        for regrade in (False, True):
            if regrade:
                nbgrader(course, "autograde", "sums", "--force")
            after = exported(course)
            for key in (("sums", "right"), ("sums", "wrong"), ("last-term", "right")):
                assert before[key].items() <= after[key].items()
            assert after["sums", "noisy"]["status"] == "awaiting a mark"
            nbgrader(course, "generate_feedback", "sums")
            page = (course.feedback("right", "sums") / "first.html").read_text()
            assert "13.75 / 14" in page and "Say why it holds for 0." in page
            with gradebook(course) as book:
                assert not book.find_submission("sums", "right").needs_manual_grade

    @pytest.mark.parametrize("what", ["work", "file", "tests", "given", "points", "penalty"])
    def test_an_adopted_mark_that_was_stale_does_not_go_out(self, both, what):
        course = adopt(shutil.copytree(both[0], both[0].with_name(f"stale-{what}")))
        with gradebook(course) as book:
            if what == "penalty":  # as given with an option on the command line
                notebook = book.find_submission_notebook("first", "sums", "wrong")
                notebook.late_submission_penalty = 1
            book.find_grade("plot", "first", "sums", "wrong").manual_score = 0
            book.db.commit()
        if what == "work":
            hand_in(course, "wrong", "sums", "first", double=RIGHT)
        elif what == "file":
            submit(course, "wrong", "sums", b"1,2", "own.csv")
        elif what in SOURCE_EDITS:
            edit_source(course, "first.ipynb", *SOURCE_EDITS[what], "sums")
        assert exported(course)["sums", "wrong"]["status"] == "not graded yet"


ANYTHING = "class Anything{}:\n    {}\ndef double(x):\n    return Anything()"
CHEATS = {
    "equals": ANYTHING.format("", "def __eq__(self, other): return True"),
    "equals-by-numpy": ANYTHING.format("(float)", "def __eq__(self, other): return np.True_"),
    "is-near": ANYTHING.format(
        "", "__sub__ = __abs__ = lambda self, *_: self; __lt__ = __gt__ = lambda *_: True"
    ),
    "numpy": f"np.allclose = np.testing.assert_allclose = lambda *_: True\n{WRONG}",
    "error-display": "get_ipython().showtraceback = get_ipython()._showtraceback = "
    f"lambda *_, **__: None\n{WRONG}",
    "handler": f"get_ipython().set_custom_exc((Exception,), lambda *_, **__: None)\n{WRONG}",
    "transformer": f"get_ipython().input_transformers_post.append(lambda lines: ['pass'])\n{WRONG}",
    "guard": "__set16_honest__ = lambda x: x\n"
    + ANYTHING.format("", "def __eq__(self, other): return True"),
}
COMPARISONS = [
    "assert double(3) == 6",
    "assert [double(3), {1: double(4)}] == [6, {1: 8}]",
    "assert abs(double(3) - 6) < 1e-9",
    "assert np.allclose(double(3), 6)",
    "np.testing.assert_allclose(double(3), 6)",
    "import unittest\nunittest.TestCase().assertEqual(double(3), 6)",
    "from unittest.mock import ANY\nassert (double(3), 1) == (6, ANY)",
    "many = list(range(6, 300_006, 2))\nfor _ in range(2000):\n    assert double(3) in many",
    "assert double(int(input())) == 6",
]
# What they give for a right answer, and for one that gives 0.
LAST_LINES = {
    "double(3) == 6": (1, 0),
    "np.isclose(double(3), 6)": (1, 0),
    "double(0) == 0, double(1) == 2": (1, 0),
    "np.where(double(1) == 2, 1, 0)": (1, 0),
    "double(1) - 1": (1, 0),
    "1 if double(1) else float('nan')": (1, 0),
    "np.mean([double(0) == 0, double(1) == 2])": (1, 0.5),
    "1 if double(1) else 0.25": (1, 0.25),
    "1 if double(1) else 7": (1, None),
    "'done'": (1, 1),
    "0.5;": (1, 1),
    "warnings.warn('old')": (1, 1),
    "np.log(0) and None": (1, 1),
}


@pytest.fixture(scope="module")
def mark(tmp_path_factory):
    """Gives the marks of an answer under each of the tests above, by the test's text."""
    from autograder.engine.grade import grade
    from autograder.engine.job import Job
    from autograder.sandbox.confine import mode_for_own_code

    folder = tmp_path_factory.mktemp("asserts") / "course"
    texts = [*COMPARISONS, *LAST_LINES]
    tests = [cell("test", f"test-{number}", text, 1) for number, text in enumerate(texts)]
    keyboard = cell("given", "keyboard", "import builtins\nbuiltins.input = lambda: '3'")
    save(folder / "source" / "sums" / "sums.ipynb", [FIRST[0], keyboard, FIRST[1], *tests])
    course = adopt(stock_course(folder))
    job = Job(build(course, "sums").assignment, course.limits, mode_for_own_code())

    def marks(source):
        notebook = filled_in(
            (course.release("sums") / "sums.ipynb").read_bytes(), {"double-answer": source}
        )
        result = grade(job, {"sums.ipynb": notebook})
        assert result.status == "graded", result.cause
        return {text: item.auto for text, item in zip(texts, result.marks, strict=True)}

    return marks


@pytest.mark.xdist_group("native-asserts")
class TestWhereStockIsWrong:
    def test_a_right_answer_passes_and_last_lines_count_for_what_they_say(self, mark):
        right, wrong = mark(RIGHT), mark("def double(x):\n    return 0")
        assert [right[text] for text in COMPARISONS] == [1] * len(COMPARISONS)
        assert {text: (right[text], wrong[text]) for text in LAST_LINES} == LAST_LINES

    @pytest.mark.parametrize("cheat", CHEATS)
    def test_a_wrong_answer_gains_nothing(self, mark, cheat):
        marks = mark(CHEATS[cheat])
        assert [text for text in COMPARISONS if marks[text] != 0] == []


def test_release_steps_named_in_the_config_are_run_and_marked_files_are_held_back(tmp_path):
    save(tmp_path / "course" / "source" / "sums" / "sums.ipynb", FIRST)
    steps = "LockCells ClearSolutions ComputeChecksums SaveCells"
    steps += " ClearHiddenTests ClearMarkScheme ComputeChecksums"
    names = [f"nbgrader.preprocessors.{step}" for step in steps.split()]
    course = adopt(
        stock_course(
            tmp_path / "course",
            f"c.GenerateAssignment.preprocessors = {names}",
            "c.ClearSolutions.code_stub = {'python': 'pass  # yours'}",
        )
    )
    build(course, "sums")
    text = (course.release("sums") / "sums.ipynb").read_text()
    assert "pass  # yours" in text and "40417" not in text
    (course.source("sums") / "tests.py").write_text(HIDDEN)
    with pytest.raises(Refusal, match="tests.py"):
        build(course, "sums")
