"""The command line: a new course, the demo, and one clear line for each slip of the hand."""

import subprocess

import pytest

from support import NAMES, run, solved, submit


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
    private = ["gradebook.db", "submitted/a/b", "autograded/a", "feedback/a", "reports/a.html", "marks.csv", "all.zip"]
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    paths = [*private, "assignments/nnet-vs-glm/Default.csv"]
    ignored = subprocess.run(["git", "check-ignore", *paths], cwd=folder, capture_output=True, text=True)
    assert ignored.stdout.split() == private


def test_names_stay_text_in_the_terminal_and_the_page_fits_a_phone(course, browser):
    script = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
    tree = solved(predict=f"def predict(X, w, t):\n    raise ValueError({script!r})\nprint({script!r})")
    tree["cells"].append({"cell_type": "markdown", "metadata": {}, "source": f"{script} $\\text{{{script}}}$"})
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
