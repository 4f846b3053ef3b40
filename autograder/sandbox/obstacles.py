"""Notes, inside the child, each error that may be the grader's doing and not the student's."""

import inspect
import os
import re
import socket
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from autograder.sandbox.authorship import Authorship
from autograder.sandbox.protocol import MOST_OBSTACLES, Obstacle

# What libraries say to code that was written for another of their versions.
OTHER_VERSION = re.compile(
    r"only (0-dimensional|length-1|size-1) arrays|setting an array element with a sequence\.$"
    r"|Unable to avoid copy|out of bounds for u?int|unexpected keyword argument"
    r"|parameter of \w+ must be|Invalid parameter"
)
NETWORK_CALLS = ("socket", "ssl")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):  # A chain of errors can be a loop.
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _is_librarys(item: Any) -> bool:
    if inspect.ismodule(item):
        return not (getattr(item, "__file__", None) or "").startswith(os.environ["HOME"])
    kind = item if isinstance(item, type) else type(item)
    return kind.__module__ not in ("builtins", "__main__")


def _of_the_system(error: OSError) -> tuple[Any, str] | None:
    path = str(error.filename or "")
    if isinstance(error, FileNotFoundError):
        return "missing file", path or str(error).removesuffix(" not found.")
    if isinstance(error, PermissionError) and path:
        return "closed file", path
    if isinstance(error, PermissionError | socket.gaierror):
        modules = [frame.f_globals.get("__name__") for frame, _ in _frames(error)]
        if modules and modules[-1] in NETWORK_CALLS:
            return "forbidden", "use the network"
        return "forbidden", "start a program, or make another forbidden system call"
    return None


def _frames(error: BaseException) -> list[Any]:
    return list(traceback.walk_tb(error.__traceback__))


def _kind_and_subject(error: BaseException) -> tuple[Any, str] | None:
    if isinstance(error, OSError):
        return _of_the_system(error)
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return "library", error.name
    text = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
    if isinstance(error, AttributeError):
        is_of_a_version = _is_librarys(error.obj) or "was removed" in text
    else:
        is_of_a_version = isinstance(error, ImportError | SyntaxError)
    if is_of_a_version or OTHER_VERSION.search(text):
        return "version", re.sub(r" \(/.*\)$", "", text.partition("\n")[0])
    return None


class Obstacles:
    """Last on sys.meta_path, it also hears of a missing library whose error is caught."""

    def __init__(self, authorship: Authorship) -> None:
        self.authorship = authorship
        self.found: list[Obstacle] = []
        self.failed_write = False
        self.line = 0  # of the statement that is running

    def add(self, kind: Any, subject: str, is_students: bool, library: str = "") -> None:
        obstacle = Obstacle(kind, subject[:300], library[:100], is_students, self.line)
        if len(self.found) < MOST_OBSTACLES and obstacle not in self.found:
            self.found.append(obstacle)

    def note(self, error: BaseException | None, is_students: bool = False) -> None:
        """An error, and those that it hides."""
        for link in _chain(error):
            is_students |= any(self.authorship.is_students(frame) for frame, _ in _frames(link))
        for link in _chain(error):
            # A full disk has no subclass of its own, and numpy reports it with no error number.
            self.failed_write |= type(link) is OSError
            library = link.name if isinstance(link, ImportError) else None
            if found := _kind_and_subject(link):
                self.add(*found, is_students, str(library or "").partition(".")[0])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        frame = sys._getframe(1)
        while frame.f_back and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        # Libraries look for many others that they can do without.
        is_students = self.authorship.is_students(frame)
        is_authors = frame.f_code.co_filename in self.authorship.authors_files
        if path is None and (is_students or is_authors):
            self.add("library", name, is_students, name)
