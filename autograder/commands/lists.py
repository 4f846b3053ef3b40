"""What the commands of a term share: lists of students, and the check of where a file is to go."""

from collections.abc import Collection
from pathlib import Path

from autograder.commands.terminal import say
from autograder.errors import Refusal

MOST_LISTED = 200


def say_list(title: str, items: Collection[str], style: str = "", separator: str = ", ") -> None:
    if items:
        more = [f"and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
        start = separator if "\n" in separator else " "
        say(f"{title} ({len(items)}):{start}{separator.join([*sorted(items)[:MOST_LISTED], *more])}", style)


def check_output(path: Path, *endings: str) -> None:
    """A slip of the hand must not write over a notebook or the gradebook."""
    if path.suffix.lower() not in endings or (path.exists() and not path.is_file()):
        raise Refusal(f"{path} will not do: name a file that ends in {' or '.join(endings)}.")
