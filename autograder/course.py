"""A course's folders and settings, as its nbgrader_config.py has them."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue, PyFileConfigLoader

from autograder.errors import Refusal
from autograder.limits import Limits

CONFIG = "nbgrader_config.py"


@dataclasses.dataclass(frozen=True)
class Course:
    root: Path
    config: Config

    @classmethod
    def open(cls, folder: Path) -> "Course":
        folder = folder.resolve()
        if not (folder / CONFIG).is_file():
            above = next((parent for parent in folder.parents if (parent / CONFIG).is_file()), None)
            advice = f"The course is in {above}." if above else "Go to one, or make one with `set16 init DIR`."
            raise Refusal(f"This folder is not a course: it has no {CONFIG}. {advice}")
        try:
            config = PyFileConfigLoader(CONFIG, str(folder)).load_config()
        except Exception as error:
            raise Refusal(f"{CONFIG} does not run: {type(error).__name__}: {error}") from None
        return cls(Path(config.CourseDirectory.get("root", folder)).resolve(), config)

    def setting(self, section: str, name: str, default: Any) -> Any:
        value = self.config[section].get(name, default)
        return value.get_value(default) if isinstance(value, LazyConfigValue) else value

    def _step(self, step: str) -> Path:
        usual = "{nbgrader_step}/{student_id}/{assignment_id}"
        if self.setting("CourseDirectory", "directory_structure", usual).replace("\\", "/") != usual:
            raise Refusal(f"{CONFIG} sets CourseDirectory.directory_structure; Set 16 needs nbgrader's usual one.")
        return self.root / self.setting("CourseDirectory", f"{step}_directory", step)

    def source(self, name: str = "") -> Path:
        return self._step("source") / name

    def release(self, name: str) -> Path:
        return self._step("release") / name

    def solutions(self, name: str) -> Path:
        """`solutions/`, or nbgrader's own `solution/` in a course that keeps other things there."""
        steps = ("source", "release", "submitted", "autograded", "feedback")
        taken = [self._step(step).resolve() for step in steps]
        for folder in ("solutions", "solution"):
            if not any(path.is_relative_to((self.root / folder).resolve()) for path in taken):
                return self.root / folder / name
        raise Refusal(f"{CONFIG} uses both solutions/ and solution/, so worked notebooks have no place.")

    def submitted(self, student: str = "", name: str = "") -> Path:
        return self._step("submitted") / student / name

    def autograded(self, student: str = "", name: str = "") -> Path:
        return self._step("autograded") / student / name

    def feedback(self, student: str = "", name: str = "") -> Path:
        return self._step("feedback") / student / name

    def report(self, name: str) -> Path:
        return self.root / "reports" / f"{name}.html"

    @property
    def id(self) -> str:
        return self.setting("CourseDirectory", "course_id", "") or "default_course"

    @property
    def gradebook(self) -> Path:
        url = self.setting("CourseDirectory", "db_url", "sqlite:///gradebook.db")
        if not url.startswith("sqlite:///"):
            raise Refusal(f"{CONFIG} sets CourseDirectory.db_url to another database; Set 16 needs SQLite.")
        return self.root / url.removeprefix("sqlite:///")

    @property
    def limits(self) -> Limits:
        known = [field.name for field in dataclasses.fields(Limits)]
        for name, value in self.config.Limits.items():
            if name not in known:
                raise Refusal(f"{CONFIG}: there is no limit called {name}. The limits are {', '.join(known)}.")
            if not isinstance(value, int | float) or not 0 < value < 1e9:
                raise Refusal(f"{CONFIG}: Limits.{name} must be a positive number, not {value!r}.")
        return Limits(**self.config.Limits)

    def assignments(self, name: str | None = None) -> list[str]:
        """The names of all assignments, or the one given if there is such a one."""
        names = sorted({path.parent.name for path in self.source().glob("[!.]*/*.ipynb")})
        if not names:
            raise Refusal(f"There is no assignment in {self.source()}. Start one with `set16 new NAME`.")
        if name is None:
            return names
        if Path(name).name not in names:
            raise Refusal(f"There is no assignment called {name!r}. This course has {', '.join(names)}.")
        return [Path(name).name]

    def students(self, name: str) -> list[str]:
        """Those who have a folder for this assignment in submitted/."""
        folder = self.submitted()
        found = os.listdir(folder) if folder.is_dir() else []
        return sorted(student for student in found if student[0] != "." and (folder / student / name).is_dir())

    @contextlib.contextmanager
    def locked(self, say: Callable[[str], object] = print) -> Iterator[None]:
        """Lets one run at a time write to the course. The system frees the lock of a run that is killed."""
        lock = FileLock(self.root / ".set16.lock", is_singleton=True)
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            say("Waiting for another run in this course to finish.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def write(path: Path, content: bytes | str) -> bool:
    """Writes a file whole or not at all, and only if it would change. Tells whether it did."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return True
