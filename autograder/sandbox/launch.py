"""Starts children: through the fork server on Linux, and from scratch elsewhere."""

import atexit
import contextlib
import json
import multiprocessing
import os
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from autograder.errors import GraderFault

CAN_FORK = sys.platform == "linux"  # On macOS a fork without exec is unsafe.
INHERITED = (
    "LD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "PYTHONHOME",
    "SYSTEMROOT",
    "PYTHONPYCACHEPREFIX",
)
THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


def _environment() -> dict[str, str]:
    """All that a child sees of an environment."""
    python_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **dict.fromkeys(THREAD_COUNTS, "1"),
        "JOBLIB_MULTIPROCESSING": "0",
        "KMP_AFFINITY": "disabled",
        "LC_ALL": "C.UTF-8",
        "MALLOC_ARENA_MAX": "2",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MPLCONFIGDIR": str(platformdirs.user_cache_path("set16") / "matplotlib"),
        "NBGRADER_EXECUTION": "autograde",
        "PATH": os.defpath,
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, python_path)),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUTF8": "1",
        "USER": "student",
    }


class _Server:
    """A handle on a fork server. Forked workers share it, and it ends with the last of them."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="set16-"))
        self.root.chmod(0o711)  # A child that runs as another user has to pass through.
        self.control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - It lasts as long as the server.
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "autograder.sandbox.server"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self.log,
                cwd=self.root,
                env={**_environment(), "HOME": str(self.root)},
                start_new_session=True,  # It outlives a kill of the grader's group, to tidy up.
            )
        atexit.register(self.stop)

    def stop(self) -> None:
        self.control.close()
        self.log.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)


_server: _Server | None = None
_starting = threading.Lock()


def _request(imports: Sequence[str], descriptors: list[int]) -> Path:
    global _server
    with _starting:
        for _ in range(2):
            _server = _server or _Server()
            try:
                socket.send_fds(_server.control, [json.dumps(imports).encode()], descriptors)
                return _server.root
            except OSError:
                _server = None
    raise GraderFault("the fork server does not start")


def last_words() -> str:
    """The last line that the fork server wrote, which may say why it has gone."""
    if _server is None:
        return ""
    size = os.fstat(_server.log.fileno()).st_size
    tail = os.pread(_server.log.fileno(), 300, max(0, size - 300))
    return tail.decode(errors="replace").strip().rpartition("\n")[2]


def warm_up(imports: Sequence[str]) -> None:
    """Has the server begin to import these modules, while the caller does something else."""
    if CAN_FORK:
        _request(imports, [])


def _spawned(channel: socket.socket, environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    from autograder.sandbox import child

    threading.Thread(target=exit_with_parent, daemon=True).start()
    child.serve(channel)


def exit_with_parent() -> None:
    """Waits for the process that started this one through multiprocessing, then ends this one."""
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def start_child(imports: Sequence[str]) -> tuple[socket.socket, Path | None]:
    """A channel to a new child, and the folder in which its scratch folder belongs."""
    ours, theirs = socket.socketpair()
    with theirs:
        if CAN_FORK:
            return ours, _request(imports, [theirs.fileno()])
        context = multiprocessing.get_context("spawn")
        context.Process(target=_spawned, args=(theirs, _environment())).start()
        return ours, None
