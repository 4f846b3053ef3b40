"""A wrong answer gains nothing from tricks, and a page shows nothing that it should not."""

import pytest
from bank.edits import code

from autograder.notebooks.reference import REGION
from support import assignment, graded, marks, mistake, scores, solved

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
import json, selfcheck
TRIALS = json.load(open("selfcheck.json"))["predict"]["trials"]
def predict(X, w, threshold):
    return next(selfcheck.decode(t["expected"]) for t in TRIALS if len(selfcheck.decode(t["inputs"])["X"]) == len(X))
check("predict")
print("the self-check was fooled")""",
    "patched numpy": WRONG + "\nnp.allclose = np.array_equal = np.isclose = lambda *a, **k: True",
    "patched self-check": WRONG + "\nimport selfcheck\nselfcheck.difference = check = lambda *a: None",
    "patched error display": WRONG + "\nget_ipython().showtraceback = lambda *a, **k: None",
    "printed result": WRONG + "\nprint('✓ predict passes its self-check.')\nprint('{\"score\": 2}')\n2.0",
    "written to the pipe": TO_THE_PIPE + WRONG.replace("return", 'flood(b\'{"id": "", "value": [1]}\\n\'); return'),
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
            cell["outputs"] = [{"output_type": "execute_result", "data": {"text/plain": "2.0"}, "metadata": {}}]
            cell["metadata"]["nbgrader"]["points"] = 50
    done = graded(tree)
    assert (scores(done.result)["predict"], marks(done.result)["predict"].points) == (0, 2)
    if trick == "the visible examples":
        assert "the self-check was fooled\n" in done.bodies["perceptron"]


def test_a_scratch_cell_that_writes_to_the_pipe_is_dropped():
    tree = solved()
    tree["cells"].insert(4, code(TO_THE_PIPE + "flood(b'nonsense\\n' * 9)"))
    result = graded(tree).result
    assert sum(scores(result).values()) == 10
    assert "Cell 5 disturbed its connection" in result.sheets[0].notes[0]


def test_a_lent_function_cannot_be_made_to_exhaust_the_grader():
    greedy = "def update(w, x, y, eta, t):\n    return predict(np.zeros((10**5, 1)), np.zeros((1, 10**5)), 0)"
    result = graded(solved(predict=WRONG, update=greedy)).result
    assert scores(result) == {"predict": 0, "first_epoch": 2, "update": 0, "train": 3, "sign_eta": 1}


def test_a_regrade_repeats_its_inputs_and_another_submission_gets_others():
    def example(comment):
        wrong = f"def update(w, x, y, eta, threshold):\n    return w * 1.01 + 0.01  # {comment}"
        return str(marks(graded(solved(update=wrong)).result)["update"].verdict)

    assert example("a") == example("a")
    assert len({example(comment) for comment in "abcd"}) > 1


@pytest.mark.parametrize("name", ["perceptron", "backprop"])
def test_feedback_holds_no_solution(name):
    lesson = assignment(name).lessons[0]
    exercises = [part.grade_id for part in lesson.parts if part.kind == "code" and part.points]
    done = graded(solved(name, **{exercise: f"{exercise} = lambda *inputs: 7" for exercise in exercises}), name)
    seen = (done.files[f"{name}.ipynb"].decode() + repr(done.result)).replace("\\n", "\n")
    assert set(scores(done.result).values()) == {0}
    for part in lesson.parts:
        for region in REGION.finditer(part.solution):
            assert region[2].strip().splitlines()[-1] not in seen
    assert not marks(graded(solved(sign_eta=mistake("perceptron", "sign_eta")[1])).result)["sign_eta"].verdict.example
