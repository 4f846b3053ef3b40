"""A stranger's path: install outside the checkout, then follow the manual word for word."""

import csv
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from bank.edits import CELL_EDITS, FILE_EDITS, Notebook, code, zipped

from support import ROOT, as_bytes, mistake, solved
from support.stock import answer, cell, save

AS_ROOT = os.geteuid() == 0
NOBODY = 65534
# As root, the commands run as an ordinary user, who needs a Python that is not in root's home.
PYTHON = "/usr/bin/python3" if AS_ROOT else sys.executable


@pytest.fixture(scope="module")
def home():
    with tempfile.TemporaryDirectory(prefix="Théorie des réseaux ") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module", params=["wheel", "git"])
def environment(request, home):
    """A new environment with the kit. The second reuses the first's dependencies."""
    folder = home / "env"
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "-q"]
    if folder.exists():
        subprocess.run([*pip, "uninstall", "-y", "set16"], check=True)
        assert not list(folder.glob("share/set16/**/checks.py"))
    else:
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", folder], check=True)
    if request.param == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "-wn", "-o", home / "dist", ROOT], check=True
        )
        (source,) = (home / "dist").glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    subprocess.run([*pip, "install", "-c", ROOT / "requirements.txt", source], check=True)
    return folder


@pytest.fixture
def shell(environment, home):
    """Runs lines in one user's terminal, in which the environment is not activated."""
    work = Path(tempfile.mkdtemp(dir=home))

    def run(line, status=0):
        if line.startswith("cd "):
            run.folder = run.folder / line[3:]
            return ""
        if AS_ROOT:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", work], check=True)
        done = subprocess.run(
            line.replace("set16 ", f"'{environment}/bin/set16' ", 1),
            shell=True,
            cwd=run.folder,
            env={"PATH": "/usr/bin:/bin", "HOME": str(work), "LANG": "C.UTF-8", **blas()},
            capture_output=True,
            text=True,
            **(dict(user=NOBODY, group=NOBODY, extra_groups=[]) if AS_ROOT else {}),
        )
        assert done.returncode == status and "Traceback" not in done.stderr, (
            done.stdout + done.stderr
        )
        return done.stdout + done.stderr

    run.folder = work
    yield run
    shutil.rmtree(work)


def blas():
    return {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS")}


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return [line for block in blocks for line in block.splitlines()]


def test_the_demo(shell):
    output = shell("set16 demo")
    assert "Graded 90 submissions, confined" in output
    assert re.search(r"sample-01 +10 +10 +10", output) and re.search(r"sample-30 +0 +0 +0", output)
    assert len(list(shell.folder.glob("set16-demo/feedback/*/*/*.html"))) == 90


def canvas_class(course, environment):
    """60 untidy notebooks. Odd ones slip at a tie, 58 pries, 59 is a PDF and 60 is missing."""
    rows = [
        ["Student", "ID", "Section", "Perceptron (7301)"],
        ["    Points Possible", "", "", "20"],
    ]
    files = {}
    for number in range(1, 61):
        rows.append([f"N{number}, Sample", 4000 + number, "A", ""])
        rng = random.Random(number)
        nb = Notebook(
            solved(predict=mistake("perceptron", "predict")[1]) if number % 2 else solved(), rng
        )
        for edits in (CELL_EDITS, CELL_EDITS, FILE_EDITS):
            edits[rng.choice(sorted(edits))](nb)
        own = {
            Path(name).name: content
            for name, content in nb.files().items()
            if "matplotlib" not in name
        }
        if number == 58:
            secrets = list(environment.rglob("perceptron/checks.py")) + list(
                environment.rglob("perceptron/reference.py")
            )
            assert len(secrets) == 2
            prying = [code(f"print(open({str(path)!r}).read())") for path in secrets]
            own = {"perceptron.ipynb": as_bytes({**solved(), "cells": solved()["cells"] + prying})}
        own = {59: {"perceptron.ipynb": b"%PDF-1.7"}, 60: {}}.get(number, own)
        for index, (name, content) in enumerate(own.items()):
            files[f"n{number}sample_{4000 + number}_{88000 + 10 * number + index}_{name}"] = content
    (course / "submissions.zip").write_bytes(zipped(files))
    with (course / "gradebook.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(rows)


def uploaded(course):
    rows = list(csv.reader((course / "upload.csv").read_text(encoding="utf-8-sig").splitlines()))
    return [float(row[3]) if row[3] else None for row in rows[2:]]


def test_the_instructors_and_authors_pages(shell, environment):
    lines = commands("instructor.md")
    for line in lines:
        if line.startswith("set16 roster"):
            canvas_class(shell.folder, environment)
        if line.startswith("set16 verify"):
            assert uploaded(shell.folder) == [16, 20] * 29 + [None, None]
            # The mend: ties are no longer marked.
            checks = shell.folder / "assignments/perceptron/checks.py"
            text = checks.read_text().replace(
                "threshold=float(a + b)", "threshold=float(a + b) + 0.125"
            )
            checks.write_text(
                re.sub(
                    r'predict\.mistake\(\n    "A tie gives 0".*?\n\)\n',
                    "",
                    text,
                    count=1,
                    flags=re.DOTALL,
                )
            )
        shell(line)
    shell(next(line for line in lines if "--into" in line))
    assert uploaded(shell.folder) == [20] * 58 + [None, None]
    page = next(shell.folder.glob("feedback/4058/perceptron/*.html")).read_text()
    assert page.count("The grader skipped") == 2 and "@exercise" not in page

    for line in commands("authoring.md"):
        shell(line)
    assert json.loads((shell.folder / "release/ridge/selfcheck.json").read_text()).keys() == {
        "shrink"
    }


def test_an_assert_cell_that_talks_on_stderr(shell):
    """Only here can the child read the kit's own source, which is on the stack too."""
    shell("set16 init course")
    shell("cd course")
    test = cell("test", "t", "import sys\nprint('testing', file=sys.stderr)\nassert f(3) == 9", 1)
    save(shell.folder / "assignments/hw/hw.ipynb", [answer("a", "f(x)", "return x * x"), test])
    assert "solution full, blank zero" in shell("set16 verify hw")
