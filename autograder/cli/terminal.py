"""Output to the terminal. Text is printed as it is: no markup is read, no control code passes."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from autograder.disk import printable
from autograder.errors import Refusal

T = TypeVar("T")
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


def refuse_together(refusals: Sequence[Refusal]) -> None:
    """One assignment's trouble does not stop the others, so it is told at the end."""
    if refusals:
        raise Refusal("\nset16: ".join(dict.fromkeys(map(str, refusals))))


def for_each(names: Sequence[str], action: Callable[[str], T]) -> list[T]:
    results, refusals = [], []
    for name in names:
        try:
            results.append(action(name))
        except Refusal as refusal:
            refusals.append(refusal)
    refuse_together(refusals)
    return results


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
