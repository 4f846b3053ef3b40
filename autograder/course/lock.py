"""Lets one run at a time write to a course. The system frees the lock of a run that is killed."""

import contextlib
from collections.abc import Callable, Iterator

from filelock import BaseFileLock, FileLock, Timeout

from autograder.errors import notices
from autograder.settings import Course


def _lock(course: Course) -> BaseFileLock:
    return FileLock(course.root / ".set16.lock", is_singleton=True)


@contextlib.contextmanager
def locked(course: Course) -> Iterator[None]:
    lock = _lock(course)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        notices.warning("Waiting for another run in this course to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def unless_busy(course: Course, action: Callable[[], object]) -> None:
    with contextlib.suppress(Timeout), _lock(course).acquire(timeout=0):
        action()
