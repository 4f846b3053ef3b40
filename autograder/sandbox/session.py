"""One child, seen from the trusted side. Trust ends here: a child's bytes become a validated reply, or its death."""

import contextlib
import dataclasses
import json
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import psutil
from pydantic import BaseModel, Field

from autograder import selfcheck
from autograder.errors import GraderFault
from autograder.limits import MB, Limits
from autograder.notebooks.cells import Output
from autograder.sandbox import launch
from autograder.sandbox.confine import Mode

TICK = 0.1  # seconds between looks at a child that is at work
MOST_THREADS = 200
LOAN_SECONDS = 0.0005  # charged for each borrowed call, so that their number is bounded


class Error(BaseModel, frozen=True):
    kind: str = Field(max_length=200)
    text: str = Field(max_length=4000)
    line: int = 0
    code: list[str] = Field([], max_length=4)

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}".strip(": ")


class Ran(BaseModel, frozen=True):
    """What came of running a cell. `number` and `false` describe the value of its last line."""

    outputs: list[Output] = Field([], max_length=20_000)
    skipped: list[str] = Field([], max_length=10)
    error: Error | None = None
    number: float | None = None
    false: bool = False


class _Reply(BaseModel):
    id: str
    ran: Ran | None = None
    value: Any = None
    borrow: str | None = None
    exhausted: Literal["memory", "output"] | None = None


class Died(Exception):
    """The child is gone. The message ends a sentence such as "The cell ..."."""


class Crashed(Died):
    """It went for no reason that the grader knows, which may not be the student's doing."""


class OutOfTime(Died):
    pass


@dataclasses.dataclass(frozen=True)
class Setup:
    """What a child starts with."""

    files: Mapping[str, bytes]
    imports: Sequence[str]
    limits: Limits
    mode: Mode


class Session:
    def __init__(self, setup: Setup) -> None:
        self.limits = setup.limits
        self.used = self._deadline = self._allowed = self._cpu = 0.0
        self._process: psutil.Process | None = None
        self._channel, root = launch.start_child(setup.imports)
        self._channel.settimeout(TICK)
        self._scratch = tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True)
        try:
            for name, content in setup.files.items():
                path = Path(self._scratch.name, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            self._room = sum(len(content) + 8192 for content in setup.files.values()) + self.limits.disk_mb * MB
            limits = dataclasses.asdict(setup.limits)
            pid = self._ask(mode=setup.mode, scratch=self._scratch.name, limits=limits).value
            if not isinstance(pid, int):
                raise GraderFault(f"the sandbox could not be set up ({pid})")
            self._process, self._looked = psutil.Process(pid), time.monotonic()
            self._cpu = sum(self._process.cpu_times()[:2])
        except BaseException as error:
            self.close()
            if isinstance(error, Died | psutil.Error):
                raise GraderFault("the sandbox did not start") from error
            raise

    def allow(self, seconds: float) -> None:
        """Sets the time for everything that is asked from now on."""
        self._allowed, self._deadline = seconds, self.used + seconds

    def run(self, source: str, test: bool = False) -> Ran:
        ran = self._ask(do="run", source=source, test=test).ran
        if ran is None:
            raise self._garbled()
        self._check_disk()
        return ran

    def call(
        self,
        rules: selfcheck.Rules,
        inputs: Sequence[Any],
        borrow: Sequence[str] = (),
        lend: Callable[[str, list[Any]], Any] | None = None,
    ) -> Any:
        """The plain result of an answer, or a Fault. Its calls to the functions in `borrow` go to `lend`."""
        encoded = selfcheck.encode(list(inputs))
        reply = self._ask(do="call", name=rules.name, decimals=rules.decimals, inputs=encoded, borrow=borrow)
        while reply.borrow is not None:
            if not (lend and reply.borrow in borrow and isinstance(reply.value, list)):
                raise self._garbled()
            self.charge(LOAN_SECONDS)
            reply = self._ask(value=selfcheck.encode(lend(reply.borrow, reply.value)))
        return reply.value

    def variables(self, name: str) -> list[str]:
        names = self._ask(do="variables", name=name).value
        return [item[:60] for item in names[:5] if isinstance(item, str)] if isinstance(names, list) else []

    def close(self) -> None:
        self._channel.close()
        if self._process:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._process.kill()
        with contextlib.suppress(RecursionError):  # The fork server removes what is left when it ends.
            self._scratch.cleanup()

    def _ask(self, **request: Any) -> _Reply:
        request["id"] = secrets.token_hex(8)
        line = self._exchange(json.dumps(request).encode() + b"\n")
        try:
            # Lone surrogates are legal in Python's strings and JSON, and would break every page and file later.
            tree = json.loads(line)
            if b"\\ud" in line.lower():
                tree = json.loads(json.dumps(tree, ensure_ascii=False).encode(errors="replace"))
            reply = _Reply.model_validate(tree)
            reply.value = selfcheck.decode(reply.value)
        except Exception:
            raise self._garbled() from None
        if reply.id != request["id"]:
            raise self._garbled()
        if reply.exhausted == "memory":
            raise Died(f"needed more than {self.limits.memory_mb:g} MB of memory")
        if reply.exhausted:
            raise Died(f"printed more than {self.limits.output_mb:g} MB")
        return reply

    def _exchange(self, request: bytes) -> bytearray:
        unsent, line, began = memoryview(request), bytearray(), time.monotonic()
        while not line.endswith(b"\n"):
            try:
                if unsent:
                    unsent = unsent[self._channel.send(unsent) :]
                elif chunk := self._channel.recv(1 << 18):
                    line += chunk
                else:
                    raise ConnectionResetError
            except TimeoutError:
                pass
            except OSError:
                raise Crashed("crashed Python, or ended it") from None
            if len(line) > self.limits.result_mb * MB:
                raise Died(f"gave a result of more than {self.limits.result_mb:g} MB")
            if self._process is None:
                if time.monotonic() - began > 600:
                    raise Died("never answered")
            elif time.monotonic() - self._looked >= TICK:
                self._look(self._process, waited=time.monotonic() - max(began, self._looked))
        return line

    def _look(self, process: psutil.Process, waited: float) -> None:
        """Charges CPU time, or time asleep. A child that waits for a core is runnable, and pays nothing."""
        self._looked = time.monotonic()
        with contextlib.suppress(psutil.NoSuchProcess), process.oneshot():
            cpu = sum(process.cpu_times()[:2])
            asleep = process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
            spent, self._cpu = cpu - self._cpu, cpu
            self.charge(max(spent, min(waited, 2 * TICK) if asleep else 0))
            if process.num_threads() > MOST_THREADS:
                raise Died(f"started more than {MOST_THREADS} threads")
            if waited >= TICK:
                self._check_disk()

    def charge(self, seconds: float) -> None:
        self.used += seconds
        if self.used > self._deadline:
            raise OutOfTime(f"ran for more than {self._allowed:g} seconds")

    def _check_disk(self) -> None:
        used, folders = 0, [self._scratch.name]
        while folders and used <= self._room:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    used += entry.stat(follow_symlinks=False).st_size + 4096
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        # The kernel's count also covers files that were deleted while open. macOS keeps none.
        with contextlib.suppress(psutil.Error, AttributeError, ValueError):
            used = max(used, self._process.io_counters().write_bytes)  # type: ignore[union-attr]
        if used > self._room:
            raise Died(f"wrote more than {self.limits.disk_mb:g} MB to disk")

    def _garbled(self) -> Died:
        return Died("disturbed its connection to the grader")
