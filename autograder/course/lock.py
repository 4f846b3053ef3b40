"""Lets one run at a time write to a course. The system frees the lock of a run that is killed."""

import contextlib
from collections.abc import Iterator

from filelock import FileLock, Timeout

from autograder.errors import notices
from autograder.settings import Course


@contextlib.contextmanager
def locked(course: Course) -> Iterator[None]:
    lock = FileLock(course.root / ".set16.lock", is_singleton=True)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        notices.warning("Waiting for another run in this course to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
