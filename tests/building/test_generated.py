"""The committed release/, solutions/ and gradebook are what a build makes, and leak nothing."""

import json
import sqlite3
from pathlib import Path

import pytest

from autograder.assignment.reference import REGION
from autograder.operations.build import build
from support import NAMES, ROOT, assignment, make_course


def tree(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {
        path.relative_to(folder): path.read_bytes()
        for path in files
        if "__pycache__" not in path.parts
    }


@pytest.mark.parametrize("name", NAMES)
def test_generated_files_are_not_stale(tmp_path, name):
    course = make_course(tmp_path, name)
    (tmp_path / ".set16.lock").touch()
    before = tree(tmp_path)
    assert not build(course, name, worked=True).changed, "run `set16 build`"
    assert tree(tmp_path) == before


@pytest.mark.parametrize("name", NAMES)
def test_a_build_from_nothing_gives_the_same_notebook_and_reference(tmp_path, name):
    course = make_course(tmp_path, name)
    made = [f"release/{name}/{name}.ipynb", f"solutions/{name}/reference.py"]
    for path in made:
        (tmp_path / path).unlink()
    assert build(course, name).changed
    for path in made:
        assert (tmp_path / path).read_bytes() == (ROOT / path).read_bytes()


def test_the_gradebook_has_the_assignments_and_no_student():
    db = sqlite3.connect(f"file:{ROOT / 'gradebook.db'}?mode=ro", uri=True)
    assert sorted(name for (name,) in db.execute("SELECT name FROM assignment")) == NAMES
    assert not db.execute("SELECT * FROM student").fetchall()


@pytest.mark.parametrize("name", NAMES)
def test_the_release_holds_no_solution_or_check(name):
    files = tree(ROOT / "release" / name)
    assert not {"checks.py", "reference.py"} & {path.name for path in files}
    cells = json.loads(files.pop(next(path for path in files if path.suffix == ".ipynb")))["cells"]
    text = "".join("".join(cell["source"]) for cell in cells) + b"".join(files.values()).decode()
    regions = [
        found[2]
        for part in assignment(name).lessons[0].cells
        for found in REGION.finditer(part.solution)
    ]
    assert regions
    assert not [region for region in regions if region.strip() in text]
    assert "@exercise" not in text
    assert not any(cell.get("outputs") for cell in cells)
