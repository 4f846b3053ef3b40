"""Builds one assignment. A slow step is stamped with a digest of its inputs and outputs, and skipped if it holds."""

import fnmatch
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from autograder.building import generate, release
from autograder.course import Course, write
from autograder.errors import Refusal
from autograder.marking import checks
from autograder.notebooks import reference
from autograder.notebooks.code import imported_modules
from autograder.notebooks.files import Files, digest
from autograder.notebooks.lesson import Assignment, make_lesson
from autograder.records.gradebook import Gradebook
from autograder.records.ledger import Ledger

STAMPS, HIDDEN = "stamps.json", "hidden.json"
RELEASE_SETTINGS = ("IncludeHeaderFooter", "InstantiateTests", "LockCells", "ClearSolutions", "ClearHiddenTests")


@dataclass(frozen=True)
class Built:
    assignment: Assignment
    changed: bool


def _read_tree(folder: Path, ignore: tuple[str, ...] = ()) -> Files:
    def is_wanted(path: Path) -> bool:
        return not any(fnmatch.fnmatch(part, rule) for part in path.parts for rule in (".*", "__pycache__", *ignore))

    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if is_wanted(path)}


def _write_tree(folder: Path, before: Files, after: Files) -> bool:
    for name in before.keys() - after.keys():
        (folder / name).unlink()
    for name, content in after.items():
        write(folder / name, content)
    return before != after


class _Builder:
    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name = course, name
        ignore = [rule for rule in course.setting("CourseDirectory", "ignore", []) if rule != "checks.py"]
        self.source = _read_tree(course.source(name), (*ignore, "*~"))
        self.checks = self.source.pop("checks.py", None)
        self.notebooks = [path for path in self.source if path.endswith(".ipynb") and "/" not in path]
        if self.checks is not None and self.notebooks != [f"{name}.ipynb"]:
            raise Refusal(f"{self.where('')} has checks.py, so its one notebook must be {name}.ipynb.")
        self.released_before, self.solved_before = _read_tree(course.release(name)), _read_tree(course.solutions(name))
        self.released = {path: data for path, data in self.source.items() if not path.endswith(".ipynb")}
        self.solved: Files = {}
        try:
            self.stamps = json.loads(self.solved_before.get(STAMPS, b"{}"))
        except ValueError:
            self.stamps = {}

    def where(self, file: str) -> str:
        return f"{self.course.source().name}/{self.name}/{file}"

    def step(self, step: str, inputs: Files, before: Files, make: Callable[[], Files]) -> Files:
        def stamp(outputs: Files) -> str:
            return digest({"in": digest(inputs).encode(), "out": digest(outputs).encode()})

        outputs = before if self.stamps.get(step) == stamp(before) else make()
        self.stamps[step] = stamp(outputs)
        return outputs

    def assignment(self) -> Assignment:
        sources = {path: release.read_source(self.where(path), self.source[path]) for path in self.notebooks}

        def make() -> Files:
            made = {path: release.release(self.course, self.name, self.where(path), sources[path]) for path in sources}
            hidden = {path: cells for path, (_, cells) in made.items() if cells}
            notebooks = {path: notebook for path, (notebook, _) in made.items()}
            return {**notebooks, **({HIDDEN: json.dumps(hidden, indent=1).encode()} if hidden else {})}

        before = _only(self.released_before, *self.notebooks) | _only(self.solved_before, HIDDEN)
        made = self.step("release", {**self.source, **self.settings()}, before, make)
        self.solved |= _only(made, HIDDEN)
        hidden = json.loads(made.get(HIDDEN, b"{}"))
        lessons = tuple(
            make_lesson(path.removesuffix(".ipynb"), json.loads(made[path]), sources[path], hidden.get(path, {}))
            for path in self.notebooks
        )
        code = [part.solution for lesson in lessons for part in lesson.parts if part.kind == "code"]
        editable = frozenset(self.course.setting("Autograde", "exclude_overwriting", {}).get(self.name, ()))
        basis = {**self.source, **made, "/checks": self.checks or b"", "/editable": repr(sorted(editable)).encode()}
        assignment = Assignment(
            name=self.name,
            folder=self.course.source(self.name),
            lessons=lessons,
            files=dict(self.released),
            editable=editable,
            checks=None if self.checks is None else self.checks.decode("utf-8-sig"),
            imports=tuple(sorted({module for source in code for module in imported_modules(source)})),
            fingerprint=digest({**basis, **{f"/source/{path}": self.source[path] for path in self.notebooks}}),
        )
        if made is not before and assignment.checks is None:
            # Their tests may well repeat a solution's expression, which nbgrader allows; `verify` points that out.
            release.refuse_marked_files(self.where(self.notebooks[0]), assignment.files)
        self.released |= _only(made, *self.notebooks)
        return assignment if assignment.checks is None else self.with_self_check(assignment)

    def settings(self) -> Files:
        """Whatever else in the course bears on a released notebook."""
        shared = [
            "autotests.yml",
            *(self.course.setting("IncludeHeaderFooter", key, "") for key in ("header", "footer")),
        ]
        paths = [self.course.root / name for name in shared]
        settings = {f"/{path.name}": path.read_bytes() for path in paths if path.is_file()}
        return {**settings, "/": repr([dict(self.course.config[section]) for section in RELEASE_SETTINGS]).encode()}

    def with_self_check(self, assignment: Assignment) -> Assignment:
        (lesson,) = assignment.lessons
        module = {"selfcheck.py": resources.files("autograder").joinpath("selfcheck.py").read_bytes()}

        def make() -> Files:
            loaded = checks.load(assignment)
            hints = {
                f"the hint of {variant.name!r} in checks.py": variant.hint or ""
                for exercise in loaded.exercises.values()
                for variant in exercise.variants
            }
            release.refuse_leaks(self.where(self.notebooks[0]), lesson, assignment.files, hints)
            return {"selfcheck.json": generate.self_check_data(loaded)}

        inputs = {**module, "assignment": assignment.fingerprint.encode()}
        added = module | self.step("selfcheck", inputs, _only(self.released_before, "selfcheck.json"), make)
        self.released |= added
        self.solved["reference.py"] = reference.export(lesson).encode()
        return replace(assignment, files={**assignment.files, **added})

    def work_through(self, assignment: Assignment) -> None:
        def make() -> Files:
            lessons = zip(self.notebooks, assignment.lessons, strict=True)
            return {
                path: generate.worked(assignment, lesson, self.where(path), self.course.limits)
                for path, lesson in lessons
            }

        if "worked" not in self.stamps and _only(self.solved_before, *self.notebooks):
            return  # A person wrote them.
        inputs = {**self.source, **self.settings()}
        self.solved |= self.step("worked", inputs, _only(self.solved_before, *self.notebooks), make)


def _only(files: Files, *names: str) -> Files:
    return {name: files[name] for name in names if name in files}


def build(course: Course, name: str, worked: bool = False) -> Built:
    """Brings release/, solutions/ and the gradebook up to date. Grading does not wait for the `worked` notebook."""
    builder = _Builder(course, name)
    assignment = builder.assignment()
    if worked:
        builder.work_through(assignment)
    with Gradebook(course) as book:
        Ledger(book, assignment)
        changed = book.db.total_changes > 0
    # solutions/ may also hold an instructor's own files, which stay. release/ holds only what was built.
    kept = {path: data for path, data in builder.solved_before.items() if path != HIDDEN}
    solved = {**kept, **builder.solved, STAMPS: json.dumps(builder.stamps, indent=1, sort_keys=True).encode() + b"\n"}
    changed |= _write_tree(course.release(name), builder.released_before, builder.released)
    changed |= _write_tree(course.solutions(name), builder.solved_before, solved)
    return Built(assignment, changed)
