"""Reads the cells out of a notebook file, however untidy. nbformat would refuse much of what is worth grading."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from autograder.errors import Ungradable
from autograder.limits import MB, Limits

DATA_URL = re.compile(r"data:image/[a-z+]{1,9};base64,([A-Za-z0-9+/=]*)")
SIGNATURES = {b"%PDF": "a PDF", b"PK\x03\x04": "a zip or Office file", b"<": "a web page", b"{\\rtf": "rich text"}


@dataclass(frozen=True)
class Output:
    kind: Literal["stream", "text", "png", "error"]
    data: str  # A picture is in base64. A pasted one may be a JPEG, which browsers show under either name.


@dataclass(frozen=True)
class Cell:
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
    return value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _field(node: Any, *path: str) -> Any:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def _output(node: Any) -> Output | None:
    if picture := text_of(_field(node, "data", "image/png")):
        return Output("png", picture)
    if text := text_of(_field(node, "text")):
        return Output("stream", text[:20_000])
    if text := text_of(_field(node, "data", "text/plain")):
        return Output("text", text[:20_000])
    return None


def _pasted_pictures(node: Any, source: str) -> list[Output]:
    """Jupyter keeps a picture that is pasted into Markdown as an attachment, and Colab as a data URL."""
    attachments = _field(node, "attachments")
    bundles = attachments.values() if isinstance(attachments, dict) else ()
    attached = [text_of(_field(bundle, kind)) for bundle in bundles for kind in ("image/png", "image/jpeg")]
    return [Output("png", data) for data in [*attached, *DATA_URL.findall(source)] if data]


def _cell(node: Any) -> Cell:
    source, saved = text_of(_field(node, "source")), _field(node, "outputs")
    kind = "code" if _field(node, "cell_type") == "code" else "markdown"
    if kind == "code":
        outputs = list(filter(None, map(_output, saved[:100]))) if isinstance(saved, list) else []
    else:
        outputs, source = _pasted_pictures(node, source), DATA_URL.sub("pasted", source)
    grade_id = text_of(_field(node, "metadata", "nbgrader", "grade_id"))
    return Cell(kind, source, text_of(_field(node, "id")), grade_id, tuple(outputs))


def read_cells(name: str, content: bytes, limits: Limits) -> list[Cell]:
    start = content[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    if not content.strip():
        raise Ungradable(f"{name} is empty.")
    for signature, kind in SIGNATURES.items():
        if start.startswith(signature):
            raise Ungradable(f"{name} is {kind}, not a notebook.")
    try:
        nodes = _field(json.loads(content), "cells")
    except RecursionError:
        raise Ungradable(f"{name} is nested too deeply to be a notebook.") from None
    except UnicodeDecodeError:
        raise Ungradable(f"{name} is not UTF-8 text, as a notebook must be.") from None
    except ValueError as error:
        raise Ungradable(f"{name} is cut off or damaged: it is not valid JSON ({error}).") from None
    if not isinstance(nodes, list):
        raise Ungradable(f"{name} is not a notebook of format 4: it has no list of cells.")
    if len(nodes) > limits.cells:
        raise Ungradable(f"{name} has {len(nodes)} cells; the limit is {limits.cells:g}.")
    cells = [_cell(node) for node in nodes]
    if sum(len(cell.source) for cell in cells) > limits.text_mb * MB:
        raise Ungradable(f"{name} holds more than {limits.text_mb:g} MB of code and text.")
    return cells
