"""Maps the grader over a Dask cluster's workers."""

import concurrent.futures as futures
import contextlib
import functools
import itertools
import platform
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from importlib import metadata
from typing import Any

from autograder.disk import Files, checksum, printable
from autograder.engine import pool, scheduler, worker
from autograder.engine.grade import result_of_error
from autograder.engine.job import Job
from autograder.engine.result import Result
from autograder.errors import GraderFault, Refusal
from autograder.sandbox.confine import Mode

FIRST_WORKER_SECONDS = 3
RETURN_SECONDS = 60  # for a worker to come back, when all have gone in mid-run
# These are pickled by name, so that a machine with another Python can still answer.
VERSIONS: dict[str, Callable[[], str]] = {
    "Python": platform.python_version,
    "Set 16": worker.code_version,
    "numpy": functools.partial(metadata.version, "numpy"),
    "scikit-learn": functools.partial(metadata.version, "scikit-learn"),
    "distributed": functools.partial(metadata.version, "distributed"),
}
Work = tuple[Any, Files]


def _require_version(who: str, package: str, theirs: object) -> None:
    if isinstance(theirs, OSError):
        raise Refusal(f"{who} does not answer the scheduler. Open its port, or stop it.")
    ours = VERSIONS[package]()
    significant = 2 if package == "Python" else None
    if str(theirs).split(".")[:significant] == ours.split(".")[:significant]:
        return
    has = f"{package} {printable(str(theirs))}"
    if isinstance(theirs, Exception):
        has = f"no working {package}"
    raise Refusal(
        f"{who} has {has}, but this machine has {package} {ours}. "
        "Install the same there and restart it."
    )


def _outcome(future: Any, timeout: float) -> Result | worker.HandedBack | BaseException:
    return future.exception(timeout) or future.result(timeout)


def _fault(error: BaseException) -> Result:
    import distributed

    if isinstance(error, distributed.KilledWorker):
        return result_of_error(GraderFault("each worker that took it died"))
    return result_of_error(GraderFault(f"{type(error).__name__} on a worker"))


class _Cluster:
    def __init__(self, client: Any, address: str, mode: Mode) -> None:
        self.client = client
        self.address = address
        self.mode = mode
        self.checked: set[str] = set()
        self.holders: set[str] = set()  # the workers that have the current job
        with self._connection():
            for package, version in VERSIONS.items():
                try:
                    theirs = client.run_on_scheduler(version)
                except (ImportError, AttributeError) as error:
                    theirs = error
                _require_version(f"The scheduler at {address}", package, theirs)
            self._check_workers(FIRST_WORKER_SECONDS)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[None]:
        lost = Refusal(f"The scheduler at {self.address} was lost. Run again to finish the class.")
        if self.client.status != "running":
            raise lost
        try:
            yield
        except (OSError, futures.CancelledError):
            raise lost from None
        except Exception:
            if self.client.status != "running":
                raise lost from None
            raise

    def _ask(self, workers: set[str], function: Any, *arguments: Any) -> dict[str, Any]:
        """Each worker's answer or exception. Those that have died meanwhile are left out."""
        if not workers:
            return {}
        answers = self.client.run(function, *arguments, workers=list(workers), on_error="return")
        if not any(isinstance(answer, Exception) for answer in answers.values()):
            return answers
        alive = self.client.nthreads()
        return {address: answer for address, answer in answers.items() if address in alive}

    def _tell(self, workers: set[str], function: Any, *arguments: Any) -> set[str]:
        answers = self._ask(workers, function, *arguments)
        for address, error in answers.items():
            if error is not None:
                raise Refusal(f"The worker at {address} cannot grade. {printable(str(error))}")
        return set(answers)

    def _check_workers(self, patience: float) -> None:
        """Sees that there are workers, and that each of them is fit to grade."""
        deadline = time.monotonic() + patience
        while not (present := set(self.client.nthreads())):
            if time.monotonic() > deadline:
                raise Refusal(
                    f"The scheduler at {self.address} has no workers. Start some, then run again."
                )
            time.sleep(0.2)
        new = present - self.checked
        for package, version in VERSIONS.items():
            for address, theirs in self._ask(new, version).items():
                _require_version(f"The worker at {address}", package, theirs)
        self.checked &= present
        self.checked |= self._tell(new, worker.check, self.mode)

    def _hand_out(self) -> None:
        with self._connection():
            self._check_workers(RETURN_SECONDS)
            self.holders &= self.checked
            lacking = self.checked - self.holders
            self.holders |= self._tell(lacking, worker.take_job, self.ticket, self.job)

    def _submit(self, files: Files) -> Any:
        with self._connection():
            return self.client.submit(worker.grade_by_ticket, self.ticket, files, pure=False)

    def _patiently(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Dask would wait for ever for a worker, so this looks at them now and then."""
        seconds = 2
        with self._connection():
            while True:
                with contextlib.suppress(TimeoutError):
                    return call(*arguments, timeout=seconds, **options)
                self._hand_out()
                seconds += 1  # A large result may need longer to arrive.

    def _until_grown(self, remaining: Iterator[Work], size: int) -> Iterator[Work]:
        while len(self.holders) <= 1.5 * size and (work := next(remaining, None)):
            yield work

    def map(self, job: Job, work: Iterable[Work]) -> Generator[tuple[Any, Result], None, None]:
        import distributed

        self.job, self.holders = job, set()
        parts = (job.assignment.fingerprint, job.limits, job.mode, job.reach)
        self.ticket = checksum(repr(parts).encode())
        wait = functools.partial(self._patiently, distributed.wait)
        remaining = iter(work)
        handed_back: list[Work] = []
        # A new round takes up what was handed back, and widens the window to new workers.
        while first := handed_back or list(itertools.islice(remaining, 1)):
            self._hand_out()
            handed_back, size = [], max(1, len(self.holders))
            this_round = itertools.chain(first, self._until_grown(remaining, size))
            items = (((key, files), files) for key, files in this_round)
            for (key, files), future in pool.windowed(self._submit, wait, items, 4 * size):
                outcome = self._patiently(_outcome, future)
                if isinstance(outcome, Result):
                    yield key, outcome
                elif isinstance(outcome, worker.HandedBack):
                    # A new worker can have the address of an old one.
                    self.checked.discard(outcome.worker)
                    self.holders.discard(outcome.worker)
                    self._hand_out()
                    handed_back.append((key, files))
                else:
                    self._hand_out()  # If an unfit worker has joined, this names it.
                    yield key, _fault(outcome)


@contextlib.contextmanager
def on_cluster(address: str, mode: Mode) -> Iterator[pool.Mapper]:
    """A mapper on a scheduler's workers, which all have our versions and can grade in this mode."""
    client = scheduler.connect(address)
    try:
        with client.as_current():
            yield _Cluster(client, address, mode).map
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=scheduler.CONNECT_SECONDS)
