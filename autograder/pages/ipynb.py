"""Writes notebooks: the autograded one that Formgrader shows, and an assignment's worked solution."""

import json
import re
from collections.abc import Iterable
from typing import Any

from autograder.marking.marker import Shown
from autograder.notebooks.cells import Output
from autograder.notebooks.lesson import Lesson, Role
from autograder.pages import markup

# What could become a tag, a link, an element's id or a TeX command that makes one, also when spelt as an entity.
ACTIVE = re.compile(r"[<\[#]|&\w+;|^ *[=-]+ *$|\\(href|style|class|cssId|require|unicode|mmlToken)", re.MULTILINE)


def _output(output: Output) -> dict[str, Any]:
    text = markup.plain(output.data)
    if output.kind == "stream":
        return {"output_type": "stream", "name": "stdout", "text": text}
    if output.kind == "error":
        return {"output_type": "error", "ename": "Error", "evalue": "", "traceback": [text]}
    data = {"image/png": markup.png(output.data)} if output.kind == "png" else {"text/plain": text}
    return {"output_type": "display_data", "data": data, "metadata": {}}


def cell(kind: str, id: str, source: str, metadata: dict[str, Any], outputs: Iterable[Output]) -> dict[str, Any]:
    run = {"execution_count": None, "outputs": [_output(output) for output in outputs]} if kind == "code" else {}
    return {"cell_type": kind, "id": id, "metadata": metadata, "source": source, **run}


def notebook(lesson: Lesson, cells: list[dict[str, Any]], indent: int | None = None) -> bytes:
    whole = {"cells": cells, "metadata": lesson.metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, ensure_ascii=False, indent=indent).encode() + b"\n"


def _inert(text: str) -> str:
    """Formgrader passes Markdown's HTML to the browser as it is. A block on one line is not read as Markdown again."""
    if not ACTIVE.search(text):
        return text
    # An invisible joiner after each backslash leaves MathJax no command to obey.
    return f"<div>{markup.markdown(text)}</div>".replace("\n", "&#10;").replace("\\", "&#92;&#x2060;")


def autograded(lesson: Lesson, shown: list[Shown]) -> bytes:
    cells = []
    for index, item in enumerate(shown):
        step, part, mark = item.step, item.step.part, item.mark
        theirs = step.kind != "code" and not (part and step.source == part.full_source)
        source = _inert(step.source) if theirs else step.source
        if step.kind != "code":  # Pasted pictures go below the text. Formgrader stops at a missing attachment.
            source = re.sub(r"!\[[^]]*\]\(attachment:[^)]*\)", "", source)
            pictures = filter(None, (markup.png(output.data) for output in item.outputs))
            source += "".join(f'\n\n<img alt="" src="data:image/png;base64,{data}">' for data in pictures)
        node = cell(step.kind, part.id if part else f"own-{index}", source, part.metadata if part else {}, item.outputs)
        if mark and step.role is Role.TEST:
            # nbgrader reads a test cell's score from its last value, which has to be one plain float.
            node["outputs"].append(
                _output(Output("text", f"{mark.title}: {mark.verdict.status}\n{mark.verdict}".strip()))
            )
            if mark.score is not None:
                score = {"data": {"text/plain": repr(float(mark.score))}, "execution_count": None, "metadata": {}}
                node["outputs"].append({"output_type": "execute_result", **score})
        cells.append(node)
    return notebook(lesson, cells)
