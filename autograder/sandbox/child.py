"""The child process. It confines itself, then runs cells and answers calls. Nothing here is trusted.

A message is one line of JSON. Each reply repeats the `id` of its request.
"""

import builtins
import contextlib
import inspect
import io
import json
import os
import pdb
import random
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from autograder import selfcheck
from autograder.limits import MB, Limits
from autograder.sandbox import confine, guards
from autograder.sandbox.shell import Exhausted, Outputs, Shell, Stream

Message = dict[str, Any]


def prepare() -> Shell:
    """Does what every child would otherwise do first. The fork server calls it ahead of time."""
    shell = Shell.create()
    if "matplotlib.pyplot" in sys.modules:
        pyplot = sys.modules["matplotlib.pyplot"]
        pyplot.figure().text(0, 0, "load the fonts").get_window_extent()
        pyplot.close("all")
    shell.run("_ = [0]\ndel _", forgiving=False)
    guards.remember()
    return shell


def _no_keyboard(*args: Any, **kwargs: Any) -> None:
    raise EOFError("input() and breakpoint() have no keyboard during grading")


def _exit(*args: Any) -> None:
    raise SystemExit("exit() was called")


class _Child:
    def __init__(self, channel: socket.socket) -> None:
        self.channel, self.lines = channel, channel.makefile("rb")
        self.dumps, self.loads = json.JSONEncoder().encode, json.JSONDecoder().decode
        self.id = ""

    def receive(self) -> Message:
        line = self.lines.readline()
        if not line:
            os._exit(0)
        message = self.loads(line.decode())
        self.id = message.pop("id")
        return message

    def send(self, **message: Any) -> None:
        self.channel.sendall(self.dumps({"id": self.id, **message}).encode() + b"\n")

    def start(self, mode: str, scratch: str, limits: dict[str, float]) -> None:
        self.limits = Limits(**limits)
        os.chdir(scratch)
        os.environ.update(HOME=scratch, TMPDIR=scratch)
        tempfile.tempdir = scratch
        self.shell = Shell.instance() if Shell.initialized() else prepare()
        if sys.platform == "linux":
            confine.confine(confine.Mode(mode), Path(scratch), self.limits)
        # Last on the path, so that a student's numpy.py or random.py hides no real library.
        sys.path[:] = [*filter(None, sys.path), scratch]
        sys.dont_write_bytecode = True
        sys.modules["selfcheck"], selfcheck.__file__ = selfcheck, os.path.join(scratch, "selfcheck.py")
        builtins.input = sys.breakpointhook = pdb.set_trace = _no_keyboard  # type: ignore[assignment]
        self.shell.user_ns.update(exit=_exit, quit=_exit)
        random.seed(0)
        np.random.seed(0)

    def run(self, source: str, test: bool) -> Message:
        with guards.guarded(self.shell) if test else contextlib.nullcontext():
            return {"ran": self.shell.run(source, forgiving=not test)}

    def call(self, name: str, decimals: int | None, inputs: Any, borrow: list[str]) -> Message:
        rules = selfcheck.Rules(name, decimals=decimals)
        try:
            with self.borrowing(name, borrow), selfcheck.tolerant():
                return {"value": selfcheck.evaluate(self.shell.user_ns, rules, selfcheck.decode(inputs))}
        except selfcheck.Fault as fault:
            if isinstance(fault.__cause__, MemoryError):
                raise Exhausted("memory") from None
            return {"value": selfcheck.encode(fault)}

    def variables(self, name: str) -> Message:
        return {"value": selfcheck.variables_read(self.shell.user_ns, name)}

    @contextlib.contextmanager
    def borrowing(self, name: str, borrow: list[str]) -> Iterator[None]:
        """For one call, puts stand-ins that ask the trusted side in the place of earlier, wrong functions."""
        notebook = self.shell.user_ns
        places = [notebook, getattr(notebook.get(name), "__globals__", notebook)]  # The second may be a helper file.
        saved = [(place, key, place.get(key)) for place in places for key in borrow]
        for place, key, own in saved:
            place[key] = self.stand_in(key, own)
        try:
            yield
        finally:
            for place, key, own in saved:
                place[key] = own

    def stand_in(self, name: str, own: Any) -> Callable[..., Any]:
        def lent(*args: Any, **kwargs: Any) -> Any:
            if own is not None:
                bound = inspect.signature(own).bind(*args, **kwargs)
                bound.apply_defaults()
                args, kwargs = bound.args, {}
            inputs = [
                selfcheck.Named(item.__name__) if inspect.isfunction(item) else item
                for item in (*args, *kwargs.values())
            ]
            self.send(borrow=name, value=selfcheck.encode(inputs))
            result = selfcheck.decode(self.receive()["value"])
            if isinstance(result, selfcheck.Fault):
                raise ValueError(f"`{name}` does not work on the arguments that you pass to it")
            return result

        lent.__name__ = name
        return lent


def serve(channel: socket.socket) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):  # Descriptor 0 was the fork server's control socket.
        os.dup2(nothing, standard)
    child = _Child(channel)
    try:
        child.start(**child.receive())
    except Exception as error:
        child.send(value=f"{type(error).__name__}: {error}")
        return
    child.send(value=os.getpid())
    actions: dict[str, Callable[..., Message]] = {"run": child.run, "call": child.call, "variables": child.variables}
    while True:
        request = child.receive()
        child.shell.outputs = Outputs(child.limits.output_mb * MB)
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), Stream(child.shell.outputs), Stream(child.shell.outputs)
        try:
            child.send(**actions[request.pop("do")](**request))
        except Exhausted as limit:
            child.send(exhausted=str(limit))
        except MemoryError:
            child.shell.user_ns.clear()
            child.send(exhausted="memory")
