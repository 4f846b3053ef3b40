"""Makes a course, an assignment or the demo from the kit's own files."""

import json
import re
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import autograder
from autograder import archives
from autograder.assignment.stamps import SOLUTIONS
from autograder.building.sample import sample_class
from autograder.course import gradebook
from autograder.course.outputs import free_name
from autograder.disk import write
from autograder.engine.pool import on_this_machine
from autograder.errors import Refusal, notices
from autograder.operations.build import build
from autograder.operations.grade import Batch, Options, grade
from autograder.operations.turn import Progress
from autograder.sandbox import launch
from autograder.sandbox.confine import mode_for_own_code
from autograder.settings import CONFIG, Course

KIT_FOLDERS = ("assignments", "release", "solutions")
DEMO_MARK = ".set16-demo"
GITIGNORE = """\
# Students' data
/submitted/
/autograded/
/feedback/
/reports/
/exchange/
/gradebook.db*
/*.csv
/*.xls
/*.zip

/.set16.lock
.ipynb_checkpoints/
__pycache__/
.venv/
"""


def kit() -> Path:
    """The kit's own course: the checkout, or the wheel's copy outside site-packages."""
    checkout = Path(autograder.__file__).resolve().parent.parent
    if (checkout / "pyproject.toml").exists() and (checkout / CONFIG).exists():
        return checkout
    (config,) = (file for file in metadata.files("set16") or () if file.name == CONFIG)
    return Path(str(config.locate())).resolve().parent


def make_course(folder: Path, only: Sequence[str] = ()) -> Course:
    source = kit()
    needed = (CONFIG, "gradebook.db", *KIT_FOLDERS)
    if folder.is_file() or any((folder / name).exists() for name in needed):
        raise Refusal(
            f"{folder} already holds a course, or files of the same names. Name a new folder."
        )
    for name in only or Course.open(source).assignments():
        for part in KIT_FOLDERS:
            files = archives.read_own_folder(source / part / name, archives.is_hidden)
            for file, content in files.items():
                write(folder / part / name / file, content)
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write("\n" + GITIGNORE if ignored.tell() else GITIGNORE)
    shutil.copyfile(source / CONFIG, folder / CONFIG)
    course = Course.open(folder)
    gradebook.create_like(source / "gradebook.db", course.gradebook)
    for name in course.assignments():
        build(course, name, worked=True)
    return course


def new_assignment(course: Course, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise Refusal(f"{name!r} will not do as a name: use letters, digits, - and _.")
    folder, starter = course.source(name), kit() / "starter"
    if folder.exists():
        raise Refusal(f"{folder} already exists.")
    write(folder / f"{name}.ipynb", (starter / "lesson.ipynb").read_bytes())
    write(folder / "checks.py", (starter / "checks.py").read_bytes())


def demo_assignments() -> list[str]:
    """An assignment joins the demo by saying so in its notebook's metadata."""
    names = []
    for path in sorted(kit().glob("assignments/*/*.ipynb")):
        if json.loads(path.read_bytes())["metadata"].get("set16_demo"):
            names.append(path.parent.name)
    return names


def _clear_for_demo(folder: Path) -> None:
    mark = folder / DEMO_MARK
    if not mark.exists():
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise Refusal(
                f"{folder} is not empty, and is not an earlier demo. Name another folder."
            )
        return
    for path in folder.glob("submitted/[!.]*"):
        if not path.name.startswith("sample-"):
            raise Refusal(
                f"{folder} holds work by {path.name}, who is not in the sample class. "
                "Name another folder."
            )
    # The mark is the last file that a demo touches.
    finished = mark.stat().st_ctime_ns
    if all(path.lstat().st_ctime_ns <= finished for path in folder.rglob("*")):
        shutil.rmtree(folder)
    else:
        kept = folder.resolve().rename(free_name(folder.resolve()))
        notices.warning("The earlier demo has been changed since, so it is kept as %s.", kept)


def demo(
    folder: Path, size: int, jobs: int | None, progress: Progress
) -> tuple[Course, list[Batch]]:
    _clear_for_demo(folder)
    launch.warm_up([])  # The fork server starts on another core meanwhile.
    write(folder / DEMO_MARK, "The next `set16 demo` replaces this folder.\n")
    names = demo_assignments()
    course = make_course(folder, names)
    builds = [build(course, name, worked=True) for name in names]
    launch.warm_up([module for built in builds for module in built.assignment.imports])
    for name, built in zip(names, builds, strict=True):
        file = f"{name}.ipynb"
        for student, notebook in sample_class(built, built.files[f"{SOLUTIONS}/{file}"], size):
            write(course.submitted(student, name) / file, notebook)
    options = Options(mode_for_own_code(), on_this_machine(jobs), progress=progress)
    batches = grade(course, names, options)
    (folder / DEMO_MARK).touch()
    return course, batches
