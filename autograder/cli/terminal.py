"""Output to the terminal. Text is printed as it is: no markup is read, no control code passes."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from autograder.disk import printable

MOST_LISTED = 200
console = Console(markup=False, highlight=False, emoji=False)


def say(text: str, style: str = "") -> None:
    console.print("\n".join(map(printable, text.split("\n"))), style=style, soft_wrap=True)


def say_list(title: str, items: Collection[str], style: str = "", separator: str = ", ") -> None:
    if not items:
        return
    shown = sorted(items)[:MOST_LISTED]
    if len(items) > MOST_LISTED:
        shown.append(f"and {len(items) - MOST_LISTED} more")
    start = separator if "\n" in separator else " "
    say(f"{title} ({len(items)}):{start}{separator.join(shown)}", style)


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
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as bar:
        task = bar.add_task(title, total=total)
        step = max(1, total // 100)
        bar.refresh()
        yield lambda: bar.update(task, advance=1, refresh=bar.tasks[0].completed % step == 0)
