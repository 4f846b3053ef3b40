"""The package and the manual agree with what the manual says of them."""

import dataclasses
import re

import pytest

from autograder.limits import Limits
from autograder.notebooks.code import imported_modules
from support import NAMES, ROOT, assignment

LAYERS = ["notebooks", "sandbox", "marking", "records", "pages", "batch", "building", "platforms", "commands"]
DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    later = {*LAYERS[LAYERS.index(layer) + 1 :], "cli", "native"}
    for path in (ROOT / "autograder" / layer).glob("*.py"):
        imported = {module.split(".")[1] for module in imported_modules(path.read_text()) if "autograder." in module}
        assert not imported & later, path


def test_the_package_knows_no_assignment_by_name():
    for path in (ROOT / "autograder").rglob("*.py"):
        assert not [name for name in NAMES if f'"{name}"' in path.read_text()], path


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_documented_limits_and_points_are_the_real_ones():
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", (ROOT / "docs/submissions.md").read_text(), re.MULTILINE)
    assert {name: int(value) for name, value in rows} == dataclasses.asdict(Limits())
    rows = re.findall(r"^\| `([a-z-]+)` \|.*\| (\d+) \|$", (ROOT / "docs/instructor.md").read_text(), re.MULTILINE)
    assert {name: int(points) for name, points in rows} == {name: assignment(name).points for name in NAMES}
