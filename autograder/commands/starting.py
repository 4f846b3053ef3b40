"""`set16 init`, `set16 new` and `set16 demo`."""

import re
import shutil
from importlib import metadata
from pathlib import Path

import autograder
from autograder.building.build import build
from autograder.commands.terminal import near, say
from autograder.course import CONFIG, Course, write
from autograder.errors import Refusal
from autograder.records import gradebook

DEMO_MARK = ".set16-demo"
STUDENT_DATA = """\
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
    """The folder with the kit's own assignments: the checkout, or the wheel's copy outside site-packages."""
    checkout = Path(autograder.__file__).resolve().parent.parent
    if (checkout / "pyproject.toml").exists() and (checkout / CONFIG).exists():
        return checkout
    return next(
        Path(str(file.locate())).resolve().parent for file in metadata.files("set16") or () if file.name == CONFIG
    )


def make_course(folder: Path, only: list[str] | None = None) -> Course:
    source = kit()
    parts = ("assignments", "release", "solutions")
    if folder.is_file() or any((folder / name).exists() for name in (CONFIG, "gradebook.db", *parts)):
        raise Refusal(f"{folder} already holds a course, or files of the same names. Name a new folder.")
    for name in only or Course.open(source).assignments():
        for part in parts:
            ignore = shutil.ignore_patterns(".*", "__pycache__")
            shutil.copytree(source / part / name, folder / part / name, ignore=ignore, copy_function=shutil.copyfile)
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(STUDENT_DATA)
    shutil.copyfile(source / CONFIG, folder / CONFIG)
    course = Course.open(folder)
    gradebook.create_like(source / "gradebook.db", course.gradebook)
    for name in course.assignments():
        build(course, name, worked=True)
    return course


def init(folder: Path) -> None:
    course = make_course(folder)
    say(f"Made a course in {folder}, with {', '.join(course.assignments())}.")
    say(f"Go to that folder, then hand one out: set16 release {course.assignments()[0]}")


def new(course: Course, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise Refusal(f"{name!r} will not do as a name: use letters, digits, - and _.")
    if course.source(name).exists():
        raise Refusal(f"{near(course.source(name))} already exists.")
    starter = kit() / "starter"
    write(course.source(name) / f"{name}.ipynb", (starter / "lesson.ipynb").read_bytes())
    write(course.source(name) / "checks.py", (starter / "checks.py").read_bytes())
    say(f"Made {near(course.source(name))}. Edit {name}.ipynb and checks.py there, then run: set16 verify {name}")


def demo(folder: Path, size: int, jobs: int | None) -> bool:
    from autograder.batch.run import on_this_machine
    from autograder.building import sample
    from autograder.commands import grading
    from autograder.sandbox import confine, launch

    if (folder / DEMO_MARK).exists():
        if real := [path.name for path in folder.glob("submitted/*") if not path.name.startswith("sample-")]:
            raise Refusal(f"{folder} holds work by {real[0]}, who is not in the sample class. Name another folder.")
        shutil.rmtree(folder)
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not empty, and is not an earlier demo. Name another folder.")
    write(folder / DEMO_MARK, "The next `set16 demo` replaces this folder.\n")
    sources = sorted(kit().glob("assignments/*/*.ipynb"))
    # An assignment joins the demo by saying so in its notebook's metadata.
    names = [path.parent.name for path in sources if b'"set16_demo": true' in path.read_bytes()]
    say(f"Making a course in {folder}, with a synthetic class of {size}.")
    course = make_course(folder, names)
    assignments = [build(course, name).assignment for name in names]
    launch.warm_up([module for assignment in assignments for module in assignment.imports])
    for assignment in assignments:
        sample.write_class(course, assignment, size)
    finished = grading.grade(course, names, confine.mode_for_own_code(), on_this_machine(jobs))
    example = course.feedback(course.students(names[0])[:2][-1], names[0]) / f"{names[0]}.html"
    say(f"Open one: {example.as_uri()}")
    return finished
