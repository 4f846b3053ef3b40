"""Reads a notebook's cells, however untidy. nbformat would refuse much that is worth grading."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from autograder.errors import OverLimit, Ungradable
from autograder.limits import MB, Limits

DATA_URL = re.compile(r"data:image/[a-z+]{1,9};base64,([A-Za-z0-9+/=]*)")
SIGNATURES = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a zip or Office file",
    b"<": "a web page",
    b"{\\rtf": "rich text",
}
MOST_OUTPUTS, LONGEST_OUTPUT = 100, 20_000  # that are kept of one saved cell


@dataclass(frozen=True)
class Output:
    kind: Literal["stream", "text", "png", "error"]
    data: str  # A picture is in base64. A pasted one may be a JPEG, which browsers show anyway.


@dataclass(frozen=True)
class Cell:
    """One cell of a student's notebook."""

    kind: str
    source: str
    id: str = ""
    grade_id: str = ""
    outputs: tuple[Output, ...] = ()


def text_of(value: Any) -> str:
    """A notebook's text field, which is a string or a list of lines."""
    if isinstance(value, list):
        value = "".join(line for line in value if isinstance(line, str))
    if not isinstance(value, str):
        return ""
    text = value.encode(errors="replace").decode()
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _field(node: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(node, dict):
            return None
        node = node.get(key)
    return node


def _saved_outputs(node: Any) -> list[Output]:
    saved = _field(node, "outputs")
    if not isinstance(saved, list):
        return []
    outputs = []
    for output in saved[:MOST_OUTPUTS]:
        if picture := text_of(_field(output, "data", "image/png")):
            outputs.append(Output("png", picture))
        elif text := text_of(_field(output, "text")):
            outputs.append(Output("stream", text[:LONGEST_OUTPUT]))
        elif text := text_of(_field(output, "data", "text/plain")):
            outputs.append(Output("text", text[:LONGEST_OUTPUT]))
    return outputs


def _pasted_pictures(node: Any, source: str) -> list[Output]:
    """Jupyter keeps a picture pasted into Markdown as an attachment, and Colab as a data URL."""
    pictures = []
    attachments = _field(node, "attachments")
    if isinstance(attachments, dict):
        for bundle in attachments.values():
            pictures.append(text_of(_field(bundle, "image/png")))
            pictures.append(text_of(_field(bundle, "image/jpeg")))
    pictures += DATA_URL.findall(source)
    return [Output("png", data) for data in pictures if data]


def _cell(node: Any) -> Cell:
    source = text_of(_field(node, "source"))
    if _field(node, "cell_type") == "code":
        kind, outputs = "code", _saved_outputs(node)
    else:
        kind, outputs = "markdown", _pasted_pictures(node, source)
        source = DATA_URL.sub("pasted", source)
    grade_id = text_of(_field(node, "metadata", "nbgrader", "grade_id"))
    return Cell(kind, source, text_of(_field(node, "id")), grade_id, tuple(outputs))


def _parse(name: str, content: bytes) -> Any:
    if not content.strip():
        raise Ungradable(f"{name} is empty.")
    start = content[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    for signature, kind in SIGNATURES.items():
        if start.startswith(signature):
            raise Ungradable(f"{name} is {kind}, not a notebook.")
    try:
        return json.loads(content)
    except RecursionError:
        raise Ungradable(f"{name} is nested too deeply to be a notebook.") from None
    except UnicodeDecodeError:
        raise Ungradable(f"{name} is not UTF-8 text, as a notebook must be.") from None
    except ValueError as error:
        raise Ungradable(f"{name} is cut off or damaged: it is not valid JSON ({error}).") from None


def read_cells(name: str, content: bytes, limits: Limits) -> list[Cell]:
    nodes = _field(_parse(name, content), "cells")
    if not isinstance(nodes, list):
        raise Ungradable(f"{name} is not a notebook of format 4: it has no list of cells.")
    if len(nodes) > limits.cells:
        raise OverLimit(f"{name} has {len(nodes)} cells; the limit is {limits.cells:g}.")
    cells = [_cell(node) for node in nodes]
    if sum(len(cell.source) for cell in cells) > limits.text_mb * MB:
        raise OverLimit(f"{name} holds more than {limits.text_mb:g} MB of code and text.")
    return cells
