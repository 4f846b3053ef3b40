"""Output to the terminal. Text is printed as it is: no markup in it is read, and no control code passes."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from autograder.notebooks.files import printable

console = Console(markup=False, highlight=False, emoji=False)


def say(text: str, style: str = "") -> None:
    console.print("\n".join(map(printable, text.split("\n"))), style=style, soft_wrap=True)


def near(path: Path) -> str:
    """A path as short as the current folder allows."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextlib.contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    if not console.is_terminal:
        yield lambda: None
        return
    # It has no thread of its own, since workers are forked while it shows.
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, auto_refresh=False, transient=True)
    with bar:
        task = bar.add_task(title, total=total)
        step = max(1, total // 100)
        bar.refresh()
        yield lambda: bar.update(task, advance=1, refresh=bar.tasks[0].completed % step == 0)
