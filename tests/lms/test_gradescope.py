"""The Gradescope zip, with its scripts run as Gradescope runs them, in a stand-in for /."""

import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest

from autograder.cli.authoring import show_gradescope as write_zip
from autograder.compare.diagnosis import Verdict
from autograder.compare.status import Status
from autograder.disk import write
from autograder.engine.result import Mark, Result
from autograder.errors import Refusal
from autograder.lms import gradescope
from autograder.notebook.lesson import Role
from autograder.sandbox.confine import landlock_version
from support import as_bytes, assignment, configure, make_course, mistake, solved

pytestmark = pytest.mark.xdist_group("gradescope")
NAME = "perceptron"
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""
# A scratch cell's error comes back among the grader's notes.
LOOKS_AROUND = """
import os
opened = []
for name, mode in {paths!r}:
    try:
        open(os.path.join({root!r}, name), mode).close()
        opened.append(name)
    except PermissionError:
        pass
raise RuntimeError(f"user {{os.getuid()}} opened {{opened}}")
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradescope")
    write_zip(make_course(folder / "course", NAME), NAME, folder)
    return folder / f"{NAME}-gradescope.zip"


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def make_environment(folder, names):
    """An environment with only these distributions, which spares setup.sh its downloads."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    for python in (Path(sys.executable).resolve(), Path("/usr/bin", version)):
        if python.exists() and all(
            parent.stat().st_mode & stat.S_IXOTH for parent in python.parents
        ):
            break
    else:
        pytest.skip(f"needs a {version} that the user nobody can read")
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    libraries = folder / "lib" / version / "site-packages"
    for distribution in map(metadata.distribution, names):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            source = Path(distribution.locate_file(top))
            if source.is_dir():
                shutil.copytree(
                    source, libraries / top, copy_function=link_or_copy, dirs_exist_ok=True
                )
            else:
                link_or_copy(source, libraries / top)


def run_script(root, *command):
    environment = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": root,
        "SET16_ROOT": root,
        "PIP_NO_INDEX": "1",
    }
    return subprocess.run(
        command, cwd=root / "autograder", env=environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def root(archive):
    """The built image."""
    if sys.platform != "linux" or os.geteuid():
        pytest.skip("needs root on Linux, as on Gradescope")
    if subprocess.run(["/usr/bin/python3", "-c", "import pip"], capture_output=True).returncode:
        pytest.skip("setup.sh would install the system's pip")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users.
        root = Path(folder)
        root.chmod(0o755)
        for name in ("tmp", "autograder/results", "autograder/submission"):
            (root / name).mkdir(parents=True)
        source = root / "autograder" / "source"
        zipfile.ZipFile(shutil.copy(archive, root / "tmp" / "autograder.zip")).extractall(source)
        Path(shutil.copy(source / "run_autograder", root / "autograder")).chmod(0o755)
        pins = (source / "requirements.txt").read_text().split()
        make_environment(
            root / "opt/set16/environment", ["pip", *(pin.partition("==")[0] for pin in pins)]
        )
        done = run_script(root, "/bin/bash", source / "setup.sh")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "The solution gets all 10 points" in done.stdout
        yield root


def hand_in(root, notebook, *before):
    (root / "autograder/submission/Perceptron (1).ipynb").write_bytes(as_bytes(notebook))
    (root / "autograder/submission_metadata.json").write_text('{"users": [{"name": "Sample One"}]}')
    (root / "autograder/results/results.json").unlink(missing_ok=True)
    # Nothing may rest on permissions that were set while the image was built.
    (root / "autograder").chmod(0o755)
    (root / "tmp/autograder.zip").chmod(0o644)
    done = run_script(root, *before, root / "autograder" / "run_autograder")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((root / "autograder/results/results.json").read_text())


@pytest.mark.parametrize("landlock", [True, False], ids=["with Landlock", "without Landlock"])
def test_a_submission_is_marked_and_kept_from_the_secrets(root, landlock):
    if landlock and not landlock_version():
        pytest.skip("this kernel has no Landlock")
    (root / "public.txt").write_text("Only Landlock keeps a notebook from this.")
    private = [
        "source/assignment/checks.py",
        "source/assignment.json",
        f"source/solution/{NAME}.ipynb",
    ]
    paths = [
        (f"autograder/{name}", "r")
        for name in (*private, "submission_metadata.json", "results/results.json")
    ]
    paths += [
        ("autograder/results/results.json", "a"),
        ("tmp/autograder.zip", "r"),
        ("public.txt", "r"),
    ]
    slip, answer = mistake(NAME, "predict")
    notebook = solved(NAME, predict=answer)
    for source in (
        LOOKS_AROUND.format(root=str(root), paths=paths),
        "hoard = bytearray(400_000_000)",
    ):
        notebook["cells"].append(
            {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}
        )

    results = hand_in(
        root, notebook, *(() if landlock else (sys.executable, "-c", WITHOUT_LANDLOCK))
    )

    assert f"user 65534 opened {[] if landlock else ['public.txt']}" in results["output"]
    assert "needed more than 300 MB of memory" in results["output"]
    assert results["score"] == 8
    tests = results["tests"]
    points = [part.points for part in assignment(NAME).lessons[0].cells if part.role is Role.TEST]
    assert [test["max_score"] for test in tests] == points
    assert [test["score"] for test in tests] == [0, *points[1:]]
    assert [test["status"] for test in tests] == ["failed"] + ["passed"] * len(points[1:])
    assert slip in tests[0]["output"]
    assert {
        results[key] for key in ("output_format", "test_output_format", "test_name_format")
    } == {"text"}
    assert all((root / name).exists() for name, _ in paths)


def test_work_that_cannot_be_graded_gets_its_cause_and_no_score(root):
    results = hand_in(root, b"%PDF-1.7")
    assert "score" not in results and results["tests"] == []
    assert "not a zero" in results["output"] and "PDF" in results["output"]


def test_the_zip_holds_what_grading_needs_and_no_more(archive):
    with zipfile.ZipFile(archive) as opened:
        assert all(
            opened.getinfo(name).external_attr >> 16 & stat.S_IXUSR
            for name in ("setup.sh", "run_autograder")
        )
        assert not [
            name
            for name in opened.namelist()
            if name.startswith("package/") and name.endswith(".ipynb")
        ]
        pins = dict(line.split("==") for line in opened.read("requirements.txt").decode().split())
        setup = opened.read("setup.sh").decode()
    assert pins["numpy"] == metadata.version("numpy") and pins["scipy"] == metadata.version("scipy")
    assert not pins.keys() & {"nbgrader", "jupyterlab", "nbformat", "sqlalchemy", "pytest"}
    assert "://" not in setup and "index" not in setup


def test_a_course_s_own_imports_and_limits_go_along(course, tmp_path, capsys):
    with (course.source(NAME) / "checks.py").open("a") as file:
        file.write("\nimport iniconfig\n")
    write_zip(configure(course, "c.Limits.memory_mb = 1000"), NAME, tmp_path / "own.zip")
    with zipfile.ZipFile(tmp_path / "own.zip") as opened:
        assert (
            f"iniconfig=={metadata.version('iniconfig')}"
            in opened.read("requirements.txt").decode().split()
        )
        limits = gradescope.Bundle.model_validate_json(opened.read(gradescope.BUNDLE)).limits
    assert (limits.memory_mb, limits.notebook_seconds) == (1000, 200)
    assert "at least 1468 MB" in capsys.readouterr().out


def test_a_private_library_is_not_fetched_by_its_name(course, tmp_path, monkeypatch):
    record = tmp_path / "sample_library-1.0.dist-info"
    write(record / "METADATA", "Name: sample-library\nVersion: 1.0\n")
    write(record / "top_level.txt", "sample_library\n")
    write(record / "direct_url.json", json.dumps({"url": tmp_path.as_uri(), "dir_info": {}}))
    monkeypatch.syspath_prepend(tmp_path)
    with (course.source(NAME) / "checks.py").open("a") as file:
        file.write("\ndef later():\n    import sample_library\n")
    with pytest.raises(Refusal, match="imports `sample_library`"):
        write_zip(course, NAME, tmp_path / "own.zip")


def test_the_zip_goes_neither_to_students_nor_over_another_file(course):
    for folder in (course.release(NAME), course.source(NAME), course.feedback("sample-01")):
        with pytest.raises(Refusal, match="go to students"):
            write_zip(course, NAME, folder / "grader.zip")
    with pytest.raises(Refusal, match="is not an autograder's zip"):
        write_zip(course, NAME, course.gradebook)


def test_a_written_answer_is_left_for_the_instructor():
    (lesson,) = assignment(NAME).lessons
    test = next(part for part in lesson.cells if part.role is Role.TEST)
    marking = {"grade_id": "why", "grade": True, "solution": True, "points": 3}
    written = replace(test, role=Role.ANSWER, kind="markdown", metadata={"nbgrader": marking})
    marks = (
        Mark(NAME, test.grade_id, "First", 2, 2, Verdict(Status.PASSED)),
        Mark(NAME, "why", "why", 3, None, Verdict(Status.AWAITING)),
    )
    results = gradescope.results(
        replace(assignment(NAME), lessons=(replace(lesson, cells=(test, written)),)),
        Result(Status.GRADED, marks=marks),
    )
    assert [test["name"] for test in results["tests"]] == ["First"]
    assert "2 of 2 points" in results["output"] and "your instructor marks: 3." in results["output"]


def test_a_grader_that_stops_leaves_a_result_without_a_score(tmp_path):
    with pytest.raises(FileNotFoundError):
        gradescope.grade_submission(tmp_path)
    results = json.loads((tmp_path / "results" / "results.json").read_text())
    assert "score" not in results and "not been graded yet" in results["output"]


def test_a_fault_of_the_grader_is_not_told_to_the_student():
    results = gradescope.results(assignment(NAME), Result(Status.GRADER_FAULT, "KeyError in x.py"))
    assert "score" not in results and "KeyError" not in json.dumps(results)
    assert "again" not in results["output"] and results["extra_data"] == {"status": "grader fault"}


def test_the_build_fails_if_the_solution_does(root):
    path = root / "autograder/source/solution" / f"{NAME}.ipynb"
    path.write_bytes(as_bytes(solved(NAME, predict=mistake(NAME, "predict")[1])))
    done = run_script(root, root / "autograder" / "run_autograder", "--solution")
    assert done.returncode == 1 and "the solution does not pass" in done.stderr
