"""The command line: a new course, the demo, and one clear line for each slip of the hand."""

import subprocess
from importlib import metadata

import pytest

from support import NAMES, edit_source, files_in, grade_class, mistake, run, solved, submit
from support.stock import by_hand


@pytest.mark.parametrize(
    "arguments, status, says",
    [
        ("grde", 2, "grade"),
        ("grade --job", 2, "--job"),
        ("grade -j 0", 2, "--jobs"),
        ("export perceptron", 2, "--output"),
        ("grade perceptorn", 1, "This course has perceptron"),
        ("collect perceptron nowhere.zip", 1, "nowhere.zip"),
        ("new ../up", 1, "will not do as a name"),
        ("new perceptron", 1, "already exists"),
        ("init .", 1, "already holds a course"),
        ("demo .", 1, "is not empty"),
    ],
)
def test_a_slip_gets_one_line(course, arguments, status, says):
    output = run(course, "set16", *arguments.split(), status=status)
    assert says in output and len(output.splitlines()) == 1


def test_the_wrong_folder(course, tmp_path):
    assert "set16 init" in run(tmp_path, "set16", "grade", status=1)
    assert f"The course is in {course.root}" in run(course.source(), "set16", "build", status=1)


def test_a_damaged_gradebook_is_named_and_left_alone(course):
    submit(course, "a", "perceptron", solved())
    course.gradebook.write_bytes(b"not a database" * 99)
    assert "the gradebook cannot be used" in run(course, "set16", "grade", status=1)
    assert course.gradebook.read_bytes() == b"not a database" * 99


def test_help_imports_nothing_heavy(tmp_path):
    output = run(tmp_path, "set16", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "nbgrader", "rich", "pydantic"}


def test_init_makes_a_built_course_whose_student_data_git_ignores(tmp_path):
    run(tmp_path, "set16", "init", "my cours é", env={"PATH": "/usr/bin:/bin"})
    folder = tmp_path / "my cours é"
    assert run(folder, "set16", "build").splitlines() == [f"{name}: up to date." for name in NAMES]
    private = [
        "gradebook.db",
        "submitted/a/b",
        "autograded/a",
        "feedback/a",
        "reports/a.html",
        "marks.csv",
        "all.zip",
    ]
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    paths = [*private, "assignments/nnet-vs-glm/Default.csv"]
    ignored = subprocess.run(
        ["git", "check-ignore", *paths], cwd=folder, capture_output=True, text=True
    )
    assert ignored.stdout.split() == private


def test_names_stay_text_in_the_terminal_and_the_page_fits_a_phone(course, browser):
    script = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
    tree = solved(
        predict=f"def predict(X, w, t):\n    raise ValueError({script!r})\nprint({script!r})"
    )
    tree["cells"].append(
        {"cell_type": "markdown", "metadata": {}, "source": f"{script} $\\text{{{script}}}$"}
    )
    submit(course, "[bold]Zoë\x1b[2J", "perceptron", tree)
    submit(course, "b", "perceptron", b"", file="\x1b[2J.ipynb")
    output = run(course, "set16", "grade")
    assert "[bold]Zoë" in output and "\x1b" not in output

    page = browser.new_page(viewport={"width": 360, "height": 700}, bypass_csp=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((course.feedback("[bold]Zoë\x1b[2J", "perceptron") / "perceptron.html").as_uri())
    assert page.title() == "perceptron: feedback" and len(requests) == 1
    assert page.locator("script, [onerror]").count() == 0
    assert page.locator(".score").inner_text() == "8 / 10"
    assert script in page.locator(".card").inner_text()
    assert page.locator("math").first.bounding_box()["width"] > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_version(tmp_path):
    assert run(tmp_path, "set16", "--version") == f"set16 {metadata.version('set16')}\n"


def test_a_regrade_and_its_dry_run_list_each_change_with_its_reason(course):
    tie = solved(predict=mistake("perceptron", "predict")[1])
    for student in ("ann", "bob", "cyd"):
        submit(course, student, "perceptron", tie)
    submit(course, "dee", "perceptron", solved())
    assert not grade_class(course).changes
    by_hand(course, "bob", "predict", manual_score=1)
    submit(course, "cyd", "perceptron", b"%PDF")
    edit_source(course, "checks.py", "threshold=float(a + b)", "threshold=float(a + b) + 0.125")
    changes = """ (3):
  ann, perceptron: 8 → 10 (predict 0 → 2), because checks.py changed.
  bob, perceptron: 9 → 9 (predict 0 → 2, under your 1), because checks.py changed.
  cyd, perceptron: 8 → could not grade, because the student's work changed and checks.py changed.
"""
    before = files_in(course.root)
    assert f"Marks that would change{changes}" in run(course, "set16", "grade", "--dry-run")
    assert files_in(course.root) == before
    assert f"Marks that changed{changes}" in run(course, "set16", "grade")
    assert "Marks that" not in run(course, "set16", "grade")


def test_a_dry_run_makes_no_gradebook_or_other_file(course):
    submit(course, "ann", "perceptron", solved())
    course.gradebook.unlink()
    before = sorted(course.root.rglob("*"))
    assert grade_class(course, dry_run=True).grades[0].total == 10
    assert sorted(course.root.rglob("*")) == before
