"""Each folder and system call that is opened for ordinary work opens nothing else."""

import fcntl
import os
import subprocess

import pytest

from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.sandbox import confine
from autograder.sandbox.reach import Reach, reach_of
from autograder.sandbox.session import Session, Setup
from support import ROOT, configure, exported_rows, insert, page_of, run, solved, submit

pytestmark = pytest.mark.skipif(bool(confine.obstacle()), reason="this machine cannot confine")
NAME = "perceptron"


@pytest.fixture
def shared(tmp_path):
    """A child that may read one folder, and a way to get the error of a line there."""
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "table").write_text("1")
    (tmp_path / "secret").write_text("2")
    (folder / "link").symlink_to(tmp_path / "secret")
    session = Session(Setup({}, [], Limits(), confine.Mode.CONFINED, Reach([str(folder)])))
    session.allow(60)
    session.run(f"import fcntl, os; os.chdir({str(folder)!r})")
    yield folder, lambda line: getattr(session.run(line, is_test=True).error, "kind", None)
    session.close()


def test_a_shared_folder_is_only_read(shared):
    _, error_of = shared
    assert error_of("assert open('table').read() == '1' and os.listdir()") is None
    closed = ["open('link')", "open('../secret')", "os.listdir('..')", "os.listdir('/etc')"]
    closed += ["open('table', 'a')", "open('new', 'w')", "os.remove('table')"]
    closed += ["os.listdir(os.environ['MPLCONFIGDIR'])"]
    assert {error_of(line) for line in closed} == {"PermissionError"}


def test_a_lock_holds_nobody_up_and_no_process_is_moved(shared):
    folder, error_of = shared
    locks = "f = open('table'); fcntl.flock(f, fcntl.LOCK_EX); fcntl.lockf(f, fcntl.LOCK_SH)"
    assert error_of(locks) is None
    with (folder / "table").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        cores = os.sched_getaffinity(other.pid)
        assert error_of(f"os.sched_setaffinity({other.pid}, [{min(cores)}])") is None
        assert os.sched_getaffinity(other.pid) == cores


@pytest.mark.parametrize(
    "folder",
    [".", "..", "/", "~", "/proc", "solutions/perceptron", "assignments", "link", str(ROOT)],
)
def test_a_shared_folder_that_would_expose_a_course_is_refused(course, folder):
    (course.root / "link").symlink_to(course.solutions())
    with pytest.raises(Refusal, match="would let students' code read"):
        reach_of(configure(course, f"c.Set16.shared_folders = [{folder!r}]"))


def test_a_shared_folder_may_lie_in_the_course_but_must_be_there(course):
    (course.root / "data").mkdir()
    assert reach_of(configure(course, "c.Set16.shared_folders = ['data']")).shared
    for setting, cause in (("['dta']", "is no folder"), ("'data'", "must be a list")):
        with pytest.raises(Refusal, match=cause):
            reach_of(configure(course, f"c.Set16.shared_folders = {setting}"))


def test_libraries_on_the_path_are_read_and_nothing_beside_them(course, tmp_path):
    files = {
        "checkout/sample_package/__init__.py": "",
        "checkout/answers/key.txt": "",
        "checkout/.env": "",
        "target/sample_module.py": "",
        "target/sample_module-1.dist-info/METADATA": "",
        "target/share/set16/checks.py": "",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "checkout/linked.py").symlink_to(course.solutions(NAME) / "reference.py")
    closed = [tmp_path / name for name in files if "sample" not in name]
    closed += [tmp_path / "checkout/linked.py", course.root / "nbgrader_config.py"]
    closed += [course.solutions(NAME) / "reference.py", ROOT / "assignments" / NAME / "checks.py"]

    predict = (
        "def predict(X, w, t):\n    import sample_package, sample_module\n    return X @ w >= t"
    )
    prying = [f"open({str(path)!r})" for path in closed]
    submit(course, "a", NAME, insert(solved(predict=predict), "closing", *prying))
    on_path = ["../checkout", tmp_path / "target", tmp_path, course.root, course.solutions(NAME)]
    run(course, "set16", "grade", env={"PYTHONPATH": os.pathsep.join(map(str, on_path))})
    assert exported_rows(course)["a"]["total"] == "10"
    assert page_of(course, "a").count("The grader skipped") == len(closed)
