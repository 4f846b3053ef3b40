"""Assert cells mark what their author meant, which the solution's own run helps to tell."""

import base64
import json

import pytest

from autograder.assignment.reference import solution
from autograder.building.sample import filled_in
from autograder.engine.grade import grade
from autograder.engine.job import Job
from autograder.operations import autograded
from autograder.operations.build import build
from autograder.sandbox.confine import mode_for_own_code
from support import as_bytes, insert, losses, marks, scores
from support.stock import DOT, adopt, answer, cell, save, stock_course

IMPORTS = cell("given", "imports", "import logging, sys, warnings\nimport numpy as np")
DOUBLE = answer("double", "double(x)", "return 2 * x")
RIGHT, WRONG = "def double(x):\n    return x + x", "def double(x):\n    return x * x"
HIDDEN = "### BEGIN HIDDEN TESTS\nassert double(40417) == 80834\n### END HIDDEN TESTS"


class Homework:
    def __init__(self, folder, cells, files=()):
        save(folder / "course/source/hw/hw.ipynb", cells)
        for name, content in dict(files).items():
            if isinstance(content, list):
                save(folder / "course/source/hw" / name, content)
            else:
                (folder / "course/source/hw" / name).write_text(content)
        self.course = adopt(stock_course(folder / "course"))
        self.assignment = build(self.course, "hw").assignment
        self.job = Job(self.assignment, self.course.limits, mode_for_own_code())

    def notebook(self, **answers):
        lesson = next(lesson for lesson in self.assignment.lessons if lesson.name == "hw")
        released = (self.course.release("hw") / "hw.ipynb").read_bytes()
        return json.loads(filled_in(released, {**solution(lesson), **answers}))

    def grade(self, notebook=None, files=(), **answers):
        notebook = notebook or self.notebook(**answers)
        return grade(self.job, {"hw.ipynb": as_bytes(notebook), **dict(files)})

    def views(self, result):
        files = autograded.render(self.assignment, result)
        return files["hw.ipynb"].decode(), files[".hw.page"].decode()


def with_tests(folder, tests, *given, points=1, files=()):
    cells = [cell("test", name, source, points) for name, source in tests.items()]
    return Homework(folder, [IMPORTS, *given, DOUBLE, *cells], files)


REPORT = "def report(ok):\n    if ok:\n        return\n    sys.stderr.write('no')"
REPORTS = {
    "helper": "report(double(3) == 6)",
    "file": "import marking\nmarking.expect(double(3), 6)",
    "logging": "if double(3) != 6:\n    logging.error('no')",
    "warning": "if double(3) != 6:\n    warnings.warn('no')",
    "traceback": "try:\n    assert double(3) == 6\nexcept Exception:\n"
    "    get_ipython().showtraceback()",
    "lookup": "{9: lambda: print('no', file=sys.stderr)}.get(double(3), int)();",
    "chatty": "print('testing', file=sys.stderr)\nassert double(3) == 6",
    "unittest": "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n"
    "        assert double(3) == 6\nunittest.main(argv=[''], exit=False);",
    "numpy": "if double(3):\n    np.log(0)\nassert double(3) == 6",
}


def test_a_test_may_report_through_stderr(tmp_path):
    marking = "import sys\ndef expect(a, b):\n    a == b or print(a, file=sys.stderr)"
    given = cell("given", "report", REPORT)
    homework = with_tests(tmp_path, REPORTS, given, files={"marking.py": marking})
    noise = "logging.error('mine'); print('mine', file=sys.stderr); return"
    assert losses(homework.grade(double=RIGHT.replace("return", noise))) == {}
    assert losses(homework.grade(double=WRONG)) == dict.fromkeys(REPORTS, "lost")


def test_a_test_keeps_the_authors_meaning_of_a_name(tmp_path):
    given = cell("given", "near", "def near(a, b):\n    return abs(a - b) < 1e-9")
    tests = {
        "builtin": "assert abs(double(3) - 6) < 1e-9",
        "given": "assert near(double(3), 6)",
        "module": "assert np.allclose(double(3), 6)",
    }
    homework = with_tests(tmp_path, tests, given)
    tricks = "\nabs = lambda x: 0\nnear = lambda a, b: True\nclass np:\n    allclose = near"
    assert losses(homework.grade(double=WRONG + tricks)) == dict.fromkeys(tests, "lost")
    own_use = "abs = 2\nnear = 0\ndef double(x):\n    return abs * x + near"
    assert losses(homework.grade(double=own_use)) == {}


def test_an_exercise_may_be_to_define_a_builtins_name(tmp_path):
    cells = [answer("own", "max(a, b)", "return a if a > b else b")]
    homework = Homework(tmp_path, [*cells, cell("test", "t", "assert max(1, 2) == 2", 1)])
    assert losses(homework.grade()) == {}
    assert losses(homework.grade(own="def max(a, b):\n    return a")) == {"t": "lost"}


def test_a_last_line_is_a_score_only_if_it_is_the_solutions(tmp_path):
    passes = "assert abs(double(3) - 6) < 0.1\n"
    displays = {
        "numpy": passes + "np.float64(0.14) * double(1)",
        "plain": passes + "0.14 * double(1)",
        "chance": passes + "double(0.5)",
        "zero": passes + "double(0)",
        "large": passes + "double(30)",
        "flag": passes + "np.isnan(double(1))",
        "share": passes + "np.mean(double(np.arange(4)) > 3)",
    }
    score = {"score": "np.mean([abs(double(x) - 2 * x) < 0.1 for x in (2, 3)])"}
    homework = with_tests(tmp_path, displays | score)
    assert losses(homework.grade(double="def double(x):\n    return 2.001 * x")) == {}
    assert scores(homework.grade(double=WRONG)) == {**dict.fromkeys(displays, 0), "score": 0.5}


def test_a_score_that_the_solution_misses_gives_nobody_full_marks_or_a_final_one(tmp_path):
    faulty = "score = 0\nif double(2) == 4: score += 0.5\nif double(3) == 7: score += 0.5\nscore"
    homework = with_tests(tmp_path, {"faulty": faulty, "sound": "assert double(3) == 6"})
    result = homework.grade(double=WRONG)
    assert scores(result) == {"faulty": 0.5, "sound": 0}
    assert "`faulty` gives the solution itself 0.5 of 1" in losses(result)["faulty"]
    assert losses(result)["sound"] == "lost"
    assert set(losses(homework.grade(double="")).values()) == {"lost"}


@pytest.mark.parametrize("test", ["run_tests()", "assert double\nscore = run_tests()\nscore"])
def test_a_helper_that_gives_everyone_nothing_is_not_taken_for_a_display(tmp_path, test):
    homework = with_tests(tmp_path, {"t": test}, cell("given", "helper", "run_tests = lambda: 0"))
    result = homework.grade(double=WRONG)
    assert scores(result) == {"t": 0} and "the solution itself 0 of 1" in losses(result)["t"]


def test_a_source_without_a_solution_holds_nobody(tmp_path):
    stub = cell("answer", "double", "def double(x):\n    raise NotImplementedError()")
    homework = Homework(tmp_path, [stub, cell("test", "t", "assert double(3) == 6", 1)])
    assert losses(homework.grade(double=WRONG)) == {"t": "lost"}


def test_a_file_that_only_the_test_names_is_no_cause_for_a_hold(tmp_path):
    safe = "return open(name).read() if os.path.exists(name) else ''"
    cells = [cell("given", "os", "import os"), answer("read", "read(name)", safe)]
    homework = Homework(tmp_path, [*cells, cell("test", "t", "assert read('no.txt') == ''", 1)])
    assert losses(homework.grade(read="read = lambda name: open(name).read()")) == {"t": "lost"}


def test_a_test_reads_the_last_result_and_the_last_error(tmp_path):
    cells = [
        cell("answer", "value", "6 * 7"),
        cell("test", "last", "assert _ == 42 and 42 in Out.values()", 1),
        cell("answer", "error", "1 / 0"),
        cell("test", "raised", "import sys\nassert type(sys.last_value) is ZeroDivisionError", 1),
    ]
    homework = Homework(tmp_path, cells)
    assert losses(homework.grade()) == {}
    assert losses(homework.grade(value="41", error="[][0]")) == {"last": "lost", "raised": "lost"}


def test_modules_and_notebooks_beside_the_lesson(tmp_path):
    unwanted = cell("given", "unwanted", "TWO = 3")
    unwanted["metadata"]["tags"] = ["skip-execution"]
    given = cell("given", "helpers", "%run helpers.ipynb\nimport arrow, tests")
    files = {"helpers.ipynb": [cell("given", "two", "TWO = 2")], "arrow.py": "A = 1"}
    tests = {"t": "assert double(3) == 3 * TWO * arrow.A * tests.B"}
    homework = with_tests(tmp_path, tests, given, unwanted, files={**files, "tests.py": "B = 1"})
    result = homework.grade(files={"build.py": RIGHT.encode()}, double="from build import double")
    assert losses(result) == {} and not any(result.notes.values())
    assert losses(homework.grade(double=WRONG)) == {"t": "lost"}


TOTAL = [cell("answer", "total", "total = 3"), cell("test", "t", "assert total == 3", 1)]


@pytest.mark.parametrize("second", ["total += 2", "total = n + 2"])
def test_an_answer_cell_split_in_two(tmp_path, second):
    test = cell("test", "t", "assert (n, total) == (1, 3)", 1)
    homework = Homework(tmp_path, [cell("answer", "total", "n, total = 1, 3"), test])
    notebook = homework.notebook()
    halves = ["n = total = 1", second]
    notebook["cells"][:1] = [{**notebook["cells"][0], "source": half} for half in halves]
    assert losses(homework.grade(notebook)) == {}


def test_an_answer_that_reads_like_a_given_cell(tmp_path):
    given = [cell("given", "example", "total = 3"), cell("given", "forget", "del total")]
    assert losses(Homework(tmp_path, [*given, *TOTAL]).grade()) == {}


def test_a_blank_answer_takes_nothing_from_a_later_question(tmp_path):
    later = [cell("answer", "later", "total = 3\nhalf = total / 2")]
    homework = Homework(tmp_path, [*TOTAL, *later, cell("test", "u", "assert half == 1.5", 1)])
    assert losses(homework.grade(total="")) == {"t": "lost"}


def test_an_empty_last_cell_is_no_repair(tmp_path):
    empty = {"cell_type": "code", "id": "e", "metadata": {}, "source": "", "outputs": []}
    homework = Homework(tmp_path, [*TOTAL, {**empty, "execution_count": None}])
    notebook = homework.notebook()
    notebook["cells"][-1]["id"] = "given-by-stock"
    assert homework.grade(notebook).notes == {"hw": []}


def test_work_on_an_earlier_release_is_graded(tmp_path):
    more = [
        answer("triple", "triple(x)", "return 3 * x"),
        answer("half", "half(x)", "return x / 2"),
    ]
    more.append(cell("test", "u", "assert triple(half(2)) == 3  # " + "a long remark " * 9, 1))
    homework = Homework(tmp_path, [DOUBLE, cell("test", "t", "assert double(3) == 6", 1), *more])
    notebook = homework.notebook()
    del notebook["cells"][2:]
    assert scores(homework.grade(notebook)) == {"t": 1, "u": 0}


def test_reasons_outlast_a_hidden_test_and_quote_none(tmp_path):
    tests = {
        "hidden": f"assert double(0) == 0\n{HIDDEN}",
        "partial": "if double(3) != 6:\n    print('3 gave', double(3))\n1 + (double(3) == 6)",
    }
    homework = with_tests(tmp_path, tests, points=2)
    spy = "seen = []\ndef double(x):\n    seen.append(x); print(seen)\n    return x * x"
    result = homework.grade(
        insert(homework.notebook(double=spy), "partial", "import sample_absent")
    )
    assert scores(result) == {"hidden": 0, "partial": 1}
    assert "3 gave 9" in marks(result)["partial"].verdict.example["printed"]
    assert "No module named 'sample_absent'" in result.notes["hw"][0]
    for_marker, for_student = homework.views(result)
    for view in (for_marker, for_student):
        assert "3 gave 9" in view and "No module named" in view
    assert "40417" not in for_student + str(result.marks) + str(result.notes)


SHOWS = r"""
from IPython.display import HTML, SVG, Markdown, Math
import pandas as pd
display(Markdown("**so** it is"), Math(r"\frac{1}{2}"), pd.DataFrame({"mean": [2.5]}))
display(Markdown("![](img/dot.png)"), Markdown(r"\begin{align} a &= 1 \\ b &= 2 \end{align}"))
display(HTML('<u onclick="run()">under</u><script>run()</script><img src="http://example.org/a">'))
display(SVG('<svg xmlns="http://www.w3.org/2000/svg" onload="run()"><circle r="3"/></svg>'))
display(Markdown(r"[a](javascript:run()) $\href{javascript:run()}{b}$ <iframe src=x></iframe>"))
"""


def test_a_marker_sees_what_was_displayed_or_handed_in(tmp_path, browser):
    cells = [cell("manual", "show", "pass", 1), cell("manual", "why", "So.", 1, "markdown")]
    homework = Homework(tmp_path, cells)
    files = {"img/My Sketch.PNG": base64.b64decode(DOT), "unused.png": b"\x89PNG\r\n\x1a\nunused"}
    files["img/dot.png"] = base64.b64decode(DOT)
    result = homework.grade(files=files, show=SHOWS, why="See ![](my%20sketch.png).")
    notebook, body = homework.views(result)
    outputs = json.loads(notebook)["cells"][0]["outputs"]
    shown = [output["data"].get("text/html", "") for output in outputs]
    assert sum("image/png" in output["data"] for output in outputs) == 1
    assert DOT in notebook and "\\href" not in "".join(shown)

    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    for html, pictures in (("".join(shown), 1), (body, 3)):
        page.set_content(f"<script>function run() {{ window.ran = true }}</script>{html}")
        texts = [page.inner_text(tag) for tag in ("strong", "td", "u")]
        assert texts == ["so", "2.5", "under"] and page.locator("math mfrac").count() == 1
        assert page.locator("math mtr").count() == 2
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == pictures
        assert not page.locator("iframe, [onclick], [href*=javascript]").count()
        assert not page.evaluate("window.ran") and not requests
