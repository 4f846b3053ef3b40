"""Gathers what a cell or a call prints and shows, inside the child."""

import contextlib
import io
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import unquote

from autograder.notebook.cells import LINKED_PICTURE, Output, best_form

# Characters that are kept from one cell.
KEPT_TEXT, KEPT_RICH_TEXT, KEPT_PICTURES = 20_000, 100_000, 4_000_000


class Exhausted(BaseException):
    """A limit was passed, and this child is of no more use."""

    def __init__(self, resource: Literal["memory", "output"]) -> None:
        self.resource = resource


class Outputs:
    def __init__(self, limit: float = float("inf")) -> None:
        self.limit = limit
        self.begin()

    def begin(self) -> None:
        self.items: list[Output] = []
        self.printed = self.formatted = self.drawn = 0

    def text(self, kind: Literal["stream", "text", "error"], text: str) -> None:
        room = KEPT_TEXT - self.printed
        self.printed += len(text)
        if self.printed > self.limit:
            raise Exhausted("output")
        if room <= 0 or not text:
            return
        if len(text) >= room:
            text = text[:room] + "\n[the rest is not shown]\n"
        if kind == "stream" and self.items and self.items[-1].kind == "stream":
            text = self.items.pop().data + text
        self.items.append(Output(kind, text))

    def show(self, bundle: dict[str, Any]) -> None:
        output = best_form(bundle)
        if output is None:
            return
        if output.kind == "text":
            self.text("text", output.data)
        elif output.kind == "picture":
            self.drawn += max(len(output.data), 1000)
            if self.drawn < KEPT_PICTURES:
                self.items.append(output)
        else:
            self.formatted += max(len(output.data), 100)
            if self.formatted < KEPT_RICH_TEXT:
                self.items.append(output)
                self._show_linked_pictures(output.data)

    def _show_linked_pictures(self, text: str) -> None:
        for link in LINKED_PICTURE.findall(text):
            with contextlib.suppress(OSError, ValueError), open(unquote(link), "rb") as file:
                self.show({"image/png": file.read(KEPT_PICTURES)})


class Stream(io.TextIOBase):
    """It lasts from cell to cell, as does a logging handler that holds it."""

    encoding = "utf-8"

    def __init__(self, outputs: Outputs, listener: Callable[[str], None] | None = None) -> None:
        self.outputs = outputs
        self.listener = listener

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if self.listener:
            self.listener(text)
        self.outputs.text("stream", text)
        return len(text)

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        pass
