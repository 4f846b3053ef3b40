"""The child. It confines itself, then runs cells and answers calls. Nothing here is trusted."""

import builtins
import contextlib
import inspect
import io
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

from autograder.compare import selfcheck
from autograder.compare.calling import evaluate, tolerant, variables_read
from autograder.compare.comparing import Rules
from autograder.compare.values import Failure, NotebookFunction, decode, encode
from autograder.limits import MB, Limits
from autograder.sandbox import confine, guards, protocol
from autograder.sandbox.protocol import CallAnswer, ListVariables, Reply, RunCell, Start
from autograder.sandbox.shell import Exhausted, Outputs, Shell, Stream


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


def _note_causes(error: BaseException | None, reply: Reply) -> None:
    """Tells the grader of errors that may be the machine's doing, even if others hide them."""
    for _ in range(10):  # A chain of errors can be a loop.
        if error is None:
            return
        if isinstance(error, ImportError) and isinstance(error.name, str):
            room = len(reply.failed_imports) < protocol.MOST_LIBRARIES
            if room and error.name not in reply.failed_imports:
                reply.failed_imports.append(error.name)
        # A full disk has no subclass of its own, and numpy reports it with no error number.
        reply.failed_write |= type(error) is OSError
        error = error.__cause__ or error.__context__


class _MissingLibraries:
    """Last on sys.meta_path, it hears of each library that is not there, even if that is caught."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        frame = sys._getframe(1)
        while frame.f_back and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        # Libraries look for many others that they can do without.
        is_students = frame.f_code.co_filename.startswith(("<ipython", os.environ["HOME"]))
        if path is None and is_students and name not in self.names:
            self.names.append(name)


class _Child:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.lines = channel.makefile("rb")
        self.id = ""
        self.missing = _MissingLibraries()

    def receive(self) -> Any:
        line = self.lines.readline()
        if not line:
            os._exit(0)
        self.id, request = protocol.read_request(line)
        return request

    def send(self, reply: Reply) -> None:
        reply.id = self.id
        room = protocol.MOST_LIBRARIES - len(reply.failed_imports)
        reply.failed_imports += self.missing.names[:room]
        self.channel.sendall(protocol.write_reply(reply))

    def start(self, request: Start) -> None:
        scratch = request.scratch
        self.limits = Limits(**request.limits)
        os.chdir(scratch)
        os.environ.update(HOME=scratch, TMPDIR=scratch)
        tempfile.tempdir = scratch
        self.shell = Shell.instance() if Shell.initialized() else prepare()
        confine.confine(confine.Mode(request.mode), Path(scratch), self.limits)
        # Last on the path, so that a student's numpy.py or random.py hides no real library.
        sys.path[:] = [*filter(None, sys.path), scratch]
        sys.meta_path.append(self.missing)
        sys.dont_write_bytecode = True
        selfcheck.__file__ = os.path.join(scratch, "selfcheck.py")
        sys.modules["selfcheck"] = selfcheck
        builtins.input = sys.breakpointhook = pdb.set_trace = _no_keyboard  # type: ignore[assignment]
        self.shell.user_ns.update(exit=_exit, quit=_exit)
        random.seed(0)
        np.random.seed(0)

    def answer(self, request: RunCell | CallAnswer | ListVariables) -> Reply:
        outputs = self.shell.outputs = Outputs(self.limits.output_mb * MB)
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), Stream(outputs), Stream(outputs)
        if isinstance(request, RunCell):
            return self.run(request)
        if isinstance(request, CallAnswer):
            return self.call(request)
        return Reply(value=variables_read(self.shell.user_ns, request.name))

    def run(self, request: RunCell) -> Reply:
        with guards.guarded(self.shell) if request.is_test else contextlib.nullcontext():
            reply = Reply(ran=self.shell.run(request.source, forgiving=not request.is_test))
        while self.shell.errors:
            _note_causes(self.shell.errors.pop(), reply)
        return reply

    def call(self, request: CallAnswer) -> Reply:
        rules = Rules(request.name, decimals=request.decimals)
        try:
            with self.borrowing(request.name, request.borrow), tolerant():
                return Reply(value=evaluate(self.shell.user_ns, rules, decode(request.inputs)))
        except Failure as failure:
            if isinstance(failure.__cause__, MemoryError):
                raise Exhausted("memory") from None
            reply = Reply(value=encode(failure))
            _note_causes(failure, reply)
            return reply

    @contextlib.contextmanager
    def borrowing(self, name: str, borrow: list[str]) -> Iterator[None]:
        """For one call, replaces earlier, wrong functions by stand-ins that ask the grader."""
        notebook = self.shell.user_ns
        home = getattr(notebook.get(name), "__globals__", notebook)  # perhaps a helper file
        saved = []
        for namespace in (notebook, home):
            saved += [(namespace, key, namespace.get(key)) for key in borrow]
        for namespace, key, own in saved:
            namespace[key] = self.stand_in(key, own)
        try:
            yield
        finally:
            for namespace, key, own in saved:
                namespace[key] = own

    def stand_in(self, name: str, own: Any) -> Callable[..., Any]:
        def lent(*args: Any, **kwargs: Any) -> Any:
            if own is not None:
                bound = inspect.signature(own).bind(*args, **kwargs)
                bound.apply_defaults()
                args, kwargs = bound.args, {}
            inputs = []
            for item in (*args, *kwargs.values()):
                inputs.append(NotebookFunction(item.__name__) if inspect.isfunction(item) else item)
            self.send(Reply(borrow=name, value=encode(inputs)))
            result = decode(self.receive().value)
            if isinstance(result, Failure):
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
        child.start(child.receive())
    except Exception as error:
        child.send(Reply(value=f"{type(error).__name__}: {error}"))
        return
    child.send(Reply(value=os.getpid()))
    while True:
        request = child.receive()
        try:
            child.send(child.answer(request))
        except Exhausted as exhausted:
            child.send(Reply(exhausted=exhausted.resource))
        except MemoryError:
            child.shell.user_ns.clear()
            child.send(Reply(exhausted="memory"))
