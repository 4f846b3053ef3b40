"""`set16 gradescope`: the zip from which Gradescope builds an assignment's autograder."""

import io
import stat
import sys
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import autograder
from autograder.building import sample
from autograder.building.build import build
from autograder.commands.terminal import near, say
from autograder.course import Course, write
from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.notebooks.code import imported_modules
from autograder.notebooks.files import Files
from autograder.notebooks.lesson import Assignment
from autograder.pages.markup import number
from autograder.platforms.gradescope import BUNDLE, SOLUTION, SOURCE, Bundle, automatic_points

PACKAGE = Path(autograder.__file__).parent
SCRIPTS = ("setup.sh", "run_autograder")
NOT_FOR_GRADING = {"nbgrader", "rich", "typer"}
LINUX = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"}
# Gradescope's defaults are 768 MB, and ten minutes of half a CPU. The grader's own processes need part of each.
CONTAINER_MB, NOTEBOOK_MB, NOTEBOOK_SECONDS = 768, 300, 200


def write_zip(course: Course, name: str, output: Path | None) -> None:
    (name,) = course.assignments(name)
    path = (output or Path(f"{name}-gradescope.zip")).resolve()
    if path.is_dir():
        path /= f"{name}-gradescope.zip"
    for folder in (course.source(), course.release(""), course.feedback()):
        if path.is_relative_to(folder.resolve()):
            raise Refusal(f"The zip holds the solution, and files in {near(folder)} go to students. Put it elsewhere.")
    if path.exists() and path.stat().st_size and not _is_an_autograder(path):
        raise Refusal(f"{near(path)} exists, and is not an autograder's zip. Name another file.")
    with course.locked(say):
        assignment = build(course, name).assignment
        limits = _limits(course, assignment)
        write(path, _zipped(_contents(course, assignment, limits)))

    automatic = automatic_points(assignment)
    say(f"Wrote {near(path)}. It holds the checks and the solution, so keep it from students.")
    say(
        f"Upload it under Configure Autograder, in a programming assignment with {number(automatic)} autograder points."
    )
    if by_hand := round(assignment.points - automatic, 6):
        say(f"Turn on manual grading there for the written answers, whose points come to {number(by_hand)}.")
    if limits.memory_mb > NOTEBOOK_MB:
        needed = limits.memory_mb + CONTAINER_MB - NOTEBOOK_MB
        say(f"This course sets Limits.memory_mb, so give the container at least {needed:.0f} MB.", "yellow")
    if (seconds := limits.notebook_seconds * len(assignment.lessons)) > NOTEBOOK_SECONDS + 1:
        needed = 10 * seconds / NOTEBOOK_SECONDS
        say(f"This course sets Limits.notebook_seconds, so allow {needed:.0f} minutes at half a CPU.", "yellow")


def _is_an_autograder(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "run_autograder").exists()


def _limits(course: Course, assignment: Assignment) -> Limits:
    """The limits that the course sets itself, and otherwise those that fit Gradescope's default container."""
    fitting = {"memory_mb": NOTEBOOK_MB, "notebook_seconds": NOTEBOOK_SECONDS / len(assignment.lessons)}
    return replace(course.limits, **{key: value for key, value in fitting.items() if key not in course.config.Limits})


def _tree(folder: Path, prefix: str, *left_out: str) -> Files:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        f"{prefix}/{name.as_posix()}": (folder / name).read_bytes()
        for name in names
        if not any(part.startswith(".") or part in ("__pycache__", *left_out) for part in name.parts)
    }


def _contents(course: Course, assignment: Assignment, limits: Limits) -> Files:
    scripts = PACKAGE / "platforms" / "gradescope_scripts"
    source = _tree(assignment.folder, SOURCE)  # checks.py may read the files beside it.
    modules = set(assignment.imports)
    for name, content in source.items():
        modules |= imported_modules(content.decode("utf-8-sig", "replace")) if name.endswith(".py") else set()
    own = {name.split("/")[1].removesuffix(".py") for name in source}
    libraries = {module.partition(".")[0] for module in modules} - {*sys.stdlib_module_names, *own, "autograder"}
    solution = {
        f"{SOLUTION}/{file}": sample.filled_in(
            (course.release(assignment.name) / file).read_bytes(), sample.solution(lesson)
        )
        for lesson in assignment.lessons
        for file in [f"{lesson.name}.ipynb"]
    }
    bundle = Bundle(assignment=replace(assignment, folder=Path(SOURCE)), limits=limits)
    return {
        # A checkout on Windows may have changed the line ends.
        **{name: (scripts / name).read_bytes().replace(b"\r\n", b"\n") for name in SCRIPTS},
        "python-version": f"{sys.version_info.major}.{sys.version_info.minor}\n".encode(),
        "requirements.txt": "".join(f"{pin}\n" for pin in _pins(libraries)).encode(),
        BUNDLE: bundle.model_dump_json().encode(),
        # Notebooks can read the package, so it goes without the starter assignment and that one's solution.
        **_tree(PACKAGE, "package/autograder", "starter"),
        **source,
        **solution,
    }


def _requirements(name: str, extras: Iterable[str] = ()) -> list[Requirement]:
    """What an installed distribution needs on Gradescope's machines."""
    return [
        item
        for item in map(Requirement, metadata.requires(name) or ())
        if not item.marker or any(item.marker.evaluate({**LINUX, "extra": extra}) for extra in ("", *extras))
    ]


def _providers(modules: set[str]) -> Iterator[Requirement]:
    installed = metadata.packages_distributions()
    for module in sorted(modules):
        for found in map(metadata.distribution, installed.get(module, ())):
            # Under its name an index has nothing, or a stranger's code. conda leaves the same record of its builds.
            if found.read_text("direct_url.json") and "conda" not in (found.read_text("INSTALLER") or ""):
                raise Refusal(
                    f"The assignment imports `{module}`, which was installed from a folder, file or repository that "
                    "Gradescope cannot get. Put its code beside the notebook, or install it by name."
                )
            yield Requirement(found.name)


def _pins(modules: set[str]) -> list[str]:
    """This machine's versions of all that grading needs, and of what provides these modules."""
    pending = [*(item for item in _requirements("set16") if item.name not in NOT_FOR_GRADING), *_providers(modules)]
    pins: dict[str, str] = {}
    seen = set()
    while pending:
        item = pending.pop()
        name = canonicalize_name(item.name)
        if (key := (name, *sorted(item.extras))) not in seen:
            seen.add(key)
            try:
                pins[name] = f"{name}=={Version(metadata.version(name)).public}"
                pending += _requirements(name, item.extras)
            except metadata.PackageNotFoundError:  # It is for Linux, and this machine is not.
                pins[name] = f"{name}{item.specifier}"
    return sorted(pins.values())


def _zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or unzip ignores the mode.
            entry.external_attr = (stat.S_IFREG | (0o755 if name in SCRIPTS else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
