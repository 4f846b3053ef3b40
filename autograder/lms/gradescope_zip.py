"""The files from which Gradescope builds an assignment's autograder."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import autograder
from autograder import archives
from autograder.assignment.load import Build
from autograder.assignment.model import Assignment
from autograder.building.sample import solved_notebooks
from autograder.disk import Files
from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.lms.gradescope import BUNDLE, SOLUTION, SOURCE, Bundle
from autograder.notebook.code import imported_modules
from autograder.settings import Course

PACKAGE = Path(autograder.__file__).parent
SCRIPTS = ("setup.sh", "run_autograder")
NOT_FOR_GRADING = {"babel", "beautifulsoup4", "nbgrader", "python-calamine", "rich", "typer"}
LINUX = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
}
# Gradescope's defaults are 768 MB, and ten minutes of half a CPU. The grader needs part of each.
CONTAINER_MB, CONTAINER_MINUTES = 768, 10
NOTEBOOK_MB, NOTEBOOK_SECONDS = 300, 200


def container_limits(course: Course, assignment: Assignment) -> Limits:
    """Those that the course sets itself, and otherwise those that fit the default container."""
    seconds = NOTEBOOK_SECONDS / len(assignment.lessons)
    fitting = Limits(memory_mb=NOTEBOOK_MB, notebook_seconds=seconds)
    return replace(fitting, **{name: getattr(course.limits, name) for name in course.own_limits})


def contents(build: Build, limits: Limits) -> Files:
    assignment = build.assignment
    # checks.py may read the files beside it.
    source = archives.read_own_folder(assignment.folder, archives.is_hidden)
    bundle = Bundle(assignment=replace(assignment, folder=Path(SOURCE)), limits=limits)
    pins = _pins(_libraries(assignment, source))
    files = {
        "python-version": f"{sys.version_info.major}.{sys.version_info.minor}\n".encode(),
        "requirements.txt": "".join(f"{pin}\n" for pin in pins).encode(),
        BUNDLE: bundle.model_dump_json().encode(),
    }
    for name in SCRIPTS:
        script = (PACKAGE / "lms" / "gradescope_scripts" / name).read_bytes()
        files[name] = script.replace(b"\r\n", b"\n")  # A checkout on Windows may have those.
    folders = {
        "package/autograder": archives.read_own_folder(PACKAGE, archives.is_hidden),
        SOURCE: source,
        SOLUTION: solved_notebooks(build),
    }
    for folder, inside in folders.items():
        for name, content in inside.items():
            files[f"{folder}/{name}"] = content
    return dict(sorted(files.items()))


def _libraries(assignment: Assignment, source: Files) -> set[str]:
    modules, own = set(assignment.imports), {"autograder"}
    for name, content in source.items():
        own.add(name.partition("/")[0].removesuffix(".py"))
        if name.endswith(".py"):
            modules |= imported_modules(content.decode("utf-8-sig", "replace"))
    return {module.partition(".")[0] for module in modules} - own - sys.stdlib_module_names


def _requirements(name: str, extras: set[str]) -> Iterator[Requirement]:
    """What an installed distribution needs on Gradescope's machines."""
    machines = [{**LINUX, "extra": extra} for extra in ("", *extras)]
    for requirement in map(Requirement, metadata.requires(name) or ()):
        if requirement.marker is None or any(map(requirement.marker.evaluate, machines)):
            yield requirement


def _providers(libraries: set[str]) -> Iterator[Requirement]:
    installed = metadata.packages_distributions()
    for library in sorted(libraries):
        for found in map(metadata.distribution, installed.get(library, ())):
            # Under its name an index has nothing, or a stranger's code. conda leaves the same
            # record of its own builds.
            is_conda = "conda" in (found.read_text("INSTALLER") or "")
            if found.read_text("direct_url.json") and not is_conda:
                raise Refusal(
                    f"The assignment imports `{library}`, which was installed from a folder, file "
                    "or repository that Gradescope cannot get. Put its code beside the notebook, "
                    "or install it by name."
                )
            yield Requirement(found.name)


def _pins(libraries: set[str]) -> list[str]:
    """This machine's versions of all that grading needs, and of what provides these libraries."""
    pending = [item for item in _requirements("set16", set()) if item.name not in NOT_FOR_GRADING]
    pending += _providers(libraries)
    pins: dict[str, str] = {}
    seen = set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        key = (name, frozenset(requirement.extras))
        if key in seen:
            continue
        seen.add(key)
        try:
            pins[name] = f"{name}=={Version(metadata.version(name)).public}"
            pending += _requirements(name, requirement.extras)
        except metadata.PackageNotFoundError:  # It is for Linux, and this machine is not.
            pins[name] = f"{name}{requirement.specifier}"
    return sorted(pins.values())
