"""The fork server. It imports libraries once, and forks a child for each channel that it gets.

Children inherit its memory, so it never reads from those channels. It holds no check, solution
or student's work.
"""

import contextlib
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys

from autograder.sandbox import child, confine, reach
from autograder.sandbox.shell import Shell


def _import(modules: set[str]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # matplotlib waits for fc-list.
    shell = Shell.create()
    for module in sorted(modules):
        # A child that needs it will meet the same error, in the right cell.
        with contextlib.suppress(Exception), shell.builtin_trap:  # It may ask if this is Jupyter.
            importlib.import_module(module)
    child.prepare()
    gc.freeze()  # Or each child's collector would touch, and so copy, every page.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def _fork(channel: int) -> None:
    if os.fork() == 0:
        try:
            gc.enable()
            child.serve(socket.socket(fileno=channel))
        finally:
            os._exit(1)
    os.close(channel)


def _serve(control: socket.socket) -> None:
    # Without libseccomp, only unconfined children start.
    with contextlib.suppress(RuntimeError, OSError):
        confine.call_filter()
    confine.landlock_version()
    reach.always_readable()
    reach.added_libraries()
    loaded: set[str] = set()
    while True:
        message, channels, _, _ = socket.recv_fds(control, 1 << 16, 1)
        if not message:
            return
        if missing := {"numpy", *json.loads(message)} - loaded:
            _import(missing)
            loaded |= missing
        for channel in channels:
            _fork(channel)


def main() -> None:
    control = socket.socket(fileno=sys.stdin.fileno())
    root = os.getcwd()
    gc.disable()
    try:
        _serve(control)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        # rm copes with trees too deep for shutil. exec spares the slow exit of a large interpreter.
        subprocess.run(["chmod", "-R", "u+rwx", root], check=False)
        os.execvp("rm", ["rm", "-rf", root])


if __name__ == "__main__":
    main()
