"""What the operations share: a turn at the course, and the check of a file to be written."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from autograder.course.lock import locked
from autograder.course.outputs import Outputs
from autograder.course.store import Store, open_store
from autograder.errors import Refusal
from autograder.settings import Course

# Given a title and a count, it gives a function to call after each item.
Progress = Callable[[str, int], contextlib.AbstractContextManager[Callable[[], object]]]


def no_progress(title: str, total: int) -> contextlib.nullcontext[Callable[[], object]]:
    return contextlib.nullcontext(lambda: None)


@contextlib.contextmanager
def working_on(course: Course, name: str) -> Iterator[tuple[Store, Outputs]]:
    with locked(course), open_store(course, name) as store, Outputs(course) as outputs:
        yield store, outputs


def check_output(path: Path, *endings: str) -> None:
    """A slip of the hand must not put a table or a zip in the place of a notebook or a folder."""
    if path.suffix.lower() not in endings or (path.exists() and not path.is_file()):
        raise Refusal(f"{path} will not do: name a file that ends in {' or '.join(endings)}.")
