"""The fork server. It imports libraries once, and forks a child for each channel that it is handed.

Children inherit its memory, so it never reads from those channels: it holds no check, solution or student's work.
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

from autograder.sandbox import child, confine


def _import(modules: set[str]) -> None:
    for module in sorted(modules):
        with contextlib.suppress(Exception):  # A child that needs it will meet the same error, in the right cell.
            importlib.import_module(module)
    child.prepare()
    gc.freeze()  # Or each child's collector would touch, and so copy, every page.


def main() -> None:
    control = socket.socket(fileno=sys.stdin.fileno())
    root = os.getcwd()
    loaded: set[str] = set()
    gc.disable()
    try:
        with contextlib.suppress(RuntimeError, OSError):  # Without libseccomp only unconfined children start.
            confine.call_filter()
        confine.landlock_version()
        confine.readable()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 1 << 16, 1)
            if not message:
                break
            if missing := {"numpy", *json.loads(message)} - loaded:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # matplotlib waits for fc-list.
                _import(missing)
                signal.signal(signal.SIGCHLD, signal.SIG_IGN)
                loaded |= missing
            for descriptor in descriptors:
                if os.fork() == 0:
                    try:
                        gc.enable()
                        child.serve(socket.socket(fileno=descriptor))
                    finally:
                        os._exit(1)
                os.close(descriptor)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        # rm copes with trees too deep for shutil, and exec spares the slow exit of a large interpreter.
        subprocess.run(["chmod", "-R", "u+rwx", root], check=False)
        os.execvp("rm", ["rm", "-rf", root])


if __name__ == "__main__":
    main()
