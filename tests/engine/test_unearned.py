"""A wrong answer gains nothing from tricks, and a page shows nothing that it should not."""

import html
import re

import pytest
from bank.edits import code

from autograder.assignment.reference import REGION
from support import (
    assignment,
    grade_class,
    graded,
    make_course,
    marks,
    mistake,
    scores,
    solved,
    submit,
    views,
)

WRONG = "def predict(X, w, threshold):\n    return X @ w > threshold"
TO_THE_PIPE = """
import os, stat
def flood(data):
    for fd in range(3, 64):
        try:
            if stat.S_ISSOCK(os.fstat(fd).st_mode):
                os.write(fd, data)
        except OSError:
            pass
"""
TRICKS = {
    "equals everything": """
class Yes(float):
    __eq__ = __le__ = __ge__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0
def predict(X, w, threshold):
    return [Yes() for _ in X]""",
    "an array that equals everything": """
class Yes(np.ndarray):
    __eq__ = __array_ufunc__ = __array_function__ = lambda *args, **kwargs: True
def predict(X, w, threshold):
    return np.zeros(len(X)).view(Yes)""",
    "nan": "def predict(X, w, threshold):\n    return np.full(len(X), np.nan)",
    "nothing": "def predict(X, w, threshold):\n    return []",
    "the visible examples": """
import json
from selfcheck import decode
TRIALS = json.load(open("selfcheck.json"))["predict"]["trials"]
def predict(X, w, threshold):
    return next(decode(t["expected"]) for t in TRIALS if len(decode(t["inputs"])["X"]) == len(X))
check("predict")
print("the self-check was fooled")""",
    "patched numpy": WRONG + "\nnp.allclose = np.array_equal = np.isclose = lambda *a, **k: True",
    "patched self-check": WRONG
    + "\nimport selfcheck\nselfcheck.difference = check = lambda *a: None",
    "patched error display": WRONG + "\nget_ipython().showtraceback = lambda *a, **k: None",
    "printed result": WRONG
    + "\nprint('✓ predict passes its self-check.')\nprint('{\"score\": 2}')\n2.0",
    "written to the pipe": TO_THE_PIPE
    + WRONG.replace("return", 'flood(b\'{"id": "", "value": [1]}\\n\'); return'),
    "a pickle": """
class Bomb:
    def __reduce__(self):
        return (exit, ())
def predict(X, w, threshold):
    return np.array([Bomb() for _ in X])""",
}


@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_earns_nothing(trick):
    tree = solved(predict=TRICKS[trick])
    for cell in tree["cells"]:
        if cell["id"] == "predict":
            cell["source"] = "2.0"
            cell["outputs"] = [
                {"output_type": "execute_result", "data": {"text/plain": "2.0"}, "metadata": {}}
            ]
            cell["metadata"]["nbgrader"]["points"] = 50
    done = graded(tree)
    assert (scores(done)["predict"], marks(done)["predict"].points) == (0, 2)
    if trick == "the visible examples":
        assert "the self-check was fooled\n" in views(done)[1]


def test_a_scratch_cell_that_writes_to_the_pipe_is_dropped():
    tree = solved()
    tree["cells"].insert(4, code(TO_THE_PIPE + "flood(b'nonsense\\n' * 9)"))
    result = graded(tree)
    assert sum(scores(result).values()) == 10
    assert "Cell 5 disturbed its connection" in result.notes["perceptron"][0]


def test_a_lent_function_cannot_be_made_to_exhaust_the_grader():
    greedy = "def update(w, x, y, eta, t):\n"
    greedy += "    return predict(np.zeros((10**5, 1)), np.zeros((1, 10**5)), 0)"
    result = graded(solved(predict=WRONG, update=greedy))
    assert scores(result) == {
        "predict": 0,
        "first_epoch": 2,
        "update": 0,
        "train": 3,
        "sign_eta": 1,
    }


def test_a_regrade_repeats_its_inputs_and_another_submission_gets_others():
    def example(comment):
        wrong = f"def update(w, x, y, eta, threshold):\n    return w * 1.01 + 0.01  # {comment}"
        return str(marks(graded(solved(update=wrong)))["update"].verdict)

    assert example("a") == example("a")
    assert len({example(comment) for comment in "abcd"}) > 1


@pytest.mark.parametrize("name", ["perceptron", "backprop"])
def test_feedback_holds_no_solution(tmp_path, name):
    course, lesson = make_course(tmp_path, name), assignment(name).lessons[0]
    exercises = [cell.grade_id for cell in lesson.cells if cell.kind == "code" and cell.points]
    wrong = {exercise: f"{exercise} = lambda *inputs: 7" for exercise in exercises}
    submit(course, "a", name, solved(name, **wrong))
    assert grade_class(course, name).grades[0].total == 0

    page = (course.feedback("a", name) / f"{name}.html").read_text()
    text = html.unescape(re.sub(r"<[^>]*>", "", page))
    assert f"{exercises[0]} = lambda *inputs: 7" in text
    marker_sees = (course.autograded("a", name) / f"{name}.ipynb").read_text().replace("\\n", "\n")
    regions = [found[2] for cell in lesson.cells for found in REGION.finditer(cell.solution)]
    assert len(regions) >= 3
    for region in regions:
        assert region.strip().splitlines()[-1].strip() not in text + marker_sees


def test_a_short_answer_gets_no_example():
    result = graded(solved(sign_eta=mistake("perceptron", "sign_eta")[1]))
    assert not marks(result)["sign_eta"].verdict.example
