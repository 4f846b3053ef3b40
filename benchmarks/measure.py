"""Runs commands from a cold start, and measures their time and memory."""

import compileall
import contextlib
import os
import subprocess
import sysconfig
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import psutil

import autograder
from autograder.errors import Refusal
from autograder.limits import MB

BIN = Path(sysconfig.get_path("scripts"))
PATH = f"{BIN}{os.pathsep}{os.environ['PATH']}"  # nbgrader runs `alembic` and `python` by name.


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def prepare(folder: Path) -> None:
    """Gives both sides compiled bytecode, and none of this user's Jupyter settings."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(
        JUPYTER_CONFIG_DIR=str(folder / "jupyter"), IPYTHONDIR=str(folder / "ipython")
    )
    with warnings.catch_warnings(action="ignore"):
        for code in (Path(autograder.__file__).parent, sysconfig.get_path("purelib")):
            compileall.compile_dir(code, quiet=2)


def _pss(pid: int) -> int:
    """Summed over descendants by parent, since the fork server has a session of its own."""
    total = 0
    with contextlib.suppress(psutil.Error):
        top = psutil.Process(pid)
        for process in (top, *top.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def run(folder: Path, program: str, *arguments: str, memory: bool = False) -> Cost:
    """Sampling memory takes time from the command, so it is done only when asked for."""
    peak, command, environment = 0, [BIN / program, *arguments], {**os.environ, "PATH": PATH}
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        ) as process:
            while memory and process.poll() is None:
                peak = max(peak, _pss(process.pid))
                time.sleep(0.1)
        seconds = time.perf_counter() - began
        if process.returncode:
            output.seek(0)
            raise Refusal(f"`{program} {' '.join(arguments)}` failed:\n{output.read()[-2000:]}")
    return Cost(seconds, peak / MB)
