"""Ordinary snippets have the same outcome in a real ipykernel and in the confined child.

They run in order, as the cells of one notebook. Of a snippet whose title ends in ~, the output
holds times, addresses or stderr, so only its error is compared.
"""

import contextlib
import json
import os
import re
import sqlite3
from pathlib import Path

import pytest
from bank.edits import code
from jupyter_client.manager import start_new_kernel

from autograder.limits import Limits
from autograder.notebook.cells import Output, best_form
from autograder.sandbox import confine
from autograder.sandbox.session import Session, Setup
from support import ROOT
from support.stock import jupyter_folders

pytestmark = pytest.mark.skipif(bool(confine.obstacle()), reason="this machine cannot confine")
PARTS = re.split(r"# %% (.*)\n", (Path(__file__).parent / "data/snippets.txt").read_text())
SNIPPETS = dict(zip(PARTS[1::2], PARTS[2::2], strict=True))
DIFFERS = "differs: "


def released_files():
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript("create table t (x); insert into t values (7)")
        database = db.serialize()
    helpers = {"cells": [code("from_helpers = 4")], "metadata": {}}
    return {
        "table.csv": b"g,x,y\na,1,2.5\na,2,3.0\nb,3,7.5\nb,4,8.5\nb,6,9.0\n",
        "spare.txt": b"some",
        "given.db": database,
        "mine.py": b"ANSWER = 42",
        "arrow.py": b"WHOSE = 'ours'",
        "annotated_types.py": b"WHOSE = 'ours'",
        "tests/__init__.py": b"",
        "tests/case.py": b"CASE = 1",
        "script.py": b"from_script = __name__",
        "helpers.ipynb": json.dumps({**helpers, "nbformat": 4, "nbformat_minor": 4}).encode(),
    }


def outcome(title, outputs, error):
    shown = []
    for output in [] if title.endswith("~") else outputs:
        if output.kind == "stream" and shown and shown[-1][0] == "stream":
            shown[-1][1] += output.data
        else:
            shown.append([output.kind, "" if output.kind == "picture" else output.data])
    return shown, error


def in_jupyter(folder):
    for name, content in released_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    environment = {**os.environ, **jupyter_folders(folder.parent / "home"), "LC_ALL": "C.UTF-8"}
    environment.pop("MPLBACKEND", None)
    manager, client = start_new_kernel(cwd=str(folder), env=environment)
    try:
        for title, source in SNIPPETS.items():
            messages, outputs = [], []
            reply = client.execute_interactive(source, output_hook=messages.append, timeout=120)
            for content in (message["content"] for message in messages):
                if content.get("name") == "stdout":
                    outputs.append(Output("stream", content["text"]))
                elif shown := best_form(content.get("data")):
                    outputs.append(shown)
            yield title, outcome(title, outputs, reply["content"].get("ename"))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def in_the_child():
    session = Session(Setup(released_files(), [], Limits(), confine.Mode.CONFINED))
    try:
        session.allow(600)
        for title, source in SNIPPETS.items():
            ran = session.run(source)
            error = ran.error.kind if ran.error else "; ".join(ran.skipped) or None
            yield title, outcome(title, ran.outputs, error)
    finally:
        session.close()


def test_the_child_is_like_jupyter_but_for_what_the_docs_list(tmp_path):
    theirs, ours = dict(in_jupyter(tmp_path / "work")), dict(in_the_child())
    alike = [title for title in SNIPPETS if not title.startswith(DIFFERS)]
    assert len(alike) >= 150
    different = {
        title: (theirs[title], ours[title]) for title in alike if theirs[title] != ours[title]
    }
    assert not different

    manual = (ROOT / "docs/submissions.md").read_text().lower()
    for title in SNIPPETS.keys() - alike:
        assert theirs[title] != ours[title] and theirs[title][1] is None
        assert f"| {title.removeprefix(DIFFERS)}" in manual
