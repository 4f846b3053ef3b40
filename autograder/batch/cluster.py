"""Maps the grading function over a Dask cluster's workers. Dask is an optional extra, imported only when used.

A worker is checked and given the job once. After that it gets only a ticket with each submission. One that does not
know the ticket, because it is new or was restarted, hands the submission back.
"""

import concurrent.futures as futures
import contextlib
import functools
import ipaddress
import itertools
import logging
import platform
import socket
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from autograder.batch import pool
from autograder.batch.job import Graded, Job, engine_version, fault, grade
from autograder.batch.run import Mapper
from autograder.course import write
from autograder.errors import Refusal
from autograder.notebooks.files import Files, digest, printable
from autograder.sandbox import launch
from autograder.sandbox.confine import Mode, mode_for_submissions

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 3
RETURN_SECONDS = 60  # for a worker to come back, when all have gone in mid-run
# These are pickled by name, so that a machine with another Python can still answer.
VERSIONS: dict[str, Callable[[], str]] = {
    "Python": platform.python_version,
    "Set 16": engine_version,
    **{name: functools.partial(metadata.version, name) for name in ("numpy", "scikit-learn", "distributed")},
}
Submission = tuple[str, Files]


# On a worker.

_jobs: dict[str, Job] = {}


def _check_worker(mode: Mode, dask_worker: Any) -> None:
    if dask_worker.state.nthreads != 1:  # Checks redirect output and filter warnings for the whole process.
        raise Refusal("It has several threads. Start workers with --nthreads 1, and --nworkers for the cores.")
    security = dask_worker.security
    private = [dask_worker.local_directory, security.tls_worker_key or security.tls_worker_cert]
    mode_for_submissions(mode is Mode.UNCONFINED, *(Path(path) for path in private if path and "\n" not in path))


def _take_job(ticket: str, job: Job, dask_worker: Any) -> None:
    assignment = job.assignment
    # Loaded checks remember this folder, so it lasts as long as the worker. Dask removes it, even after a kill.
    folder = Path(dask_worker.local_directory, assignment.fingerprint, assignment.folder.parent.name, assignment.name)
    for name, content in assignment.files.items():
        write(folder / name, content)
    launch.warm_up(assignment.imports)
    _jobs[ticket] = replace(job, assignment=replace(assignment, folder=folder))


def _grade(ticket: str, files: Files) -> Graded | str:
    """The result, or this worker's address if it has not been given the job."""
    from distributed import get_worker

    return grade(_jobs[ticket], files) if ticket in _jobs else get_worker().address


# On the instructor's machine.


def _compare(who: str, package: str, theirs: object) -> None:
    def significant(version: object) -> list[str]:
        return str(version).split(".")[: 2 if package == "Python" else None]

    if isinstance(theirs, OSError):
        raise Refusal(f"{who} does not answer the scheduler. Open its port, or stop it.")
    ours = VERSIONS[package]()
    if significant(theirs) != significant(ours):
        has = f"no working {package}" if isinstance(theirs, Exception) else f"{package} {printable(str(theirs))}"
        raise Refusal(f"{who} has {has}, but this machine has {package} {ours}. Install the same there and restart it.")


def _outcome(future: Any, timeout: float) -> Graded | str | BaseException:
    return future.exception(timeout) or future.result(timeout)


class _Cluster:
    def __init__(self, client: Any, address: str, mode: Mode) -> None:
        self.client, self.address, self.mode = client, address, mode
        self.checked: set[str] = set()
        self.holders: set[str] = set()  # the workers that have the current job
        with self._connection():
            for package, version in VERSIONS.items():
                try:
                    theirs = client.run_on_scheduler(version)
                except (ImportError, AttributeError) as error:
                    theirs = error
                _compare(f"The scheduler at {address}", package, theirs)
            self._workers(FIRST_WORKER_SECONDS)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[None]:
        lost = Refusal(f"The scheduler at {self.address} was lost. Run again to finish the class.")
        if self.client.status != "running":
            raise lost
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError | futures.CancelledError) or self.client.status != "running":
                raise lost from None
            raise

    def _ask(self, workers: set[str], function: Any, *arguments: Any) -> dict[str, Any]:
        """Each worker's answer or exception. Those that have died meanwhile are left out."""
        answers = self.client.run(function, *arguments, workers=list(workers), on_error="return") if workers else {}
        failed = any(isinstance(answer, Exception) for answer in answers.values())
        alive = self.client.nthreads() if failed else answers
        return {worker: answer for worker, answer in answers.items() if worker in alive}

    def _tell(self, workers: set[str], function: Any, *arguments: Any) -> set[str]:
        answers = self._ask(workers, function, *arguments)
        for worker, error in answers.items():
            if error is not None:
                raise Refusal(f"The worker at {worker} cannot grade. {printable(str(error))}")
        return set(answers)

    def _workers(self, patience: float) -> set[str]:
        """The workers that there are now, each of them fit to grade."""
        deadline = time.monotonic() + patience
        while not (present := set(self.client.nthreads())):
            if time.monotonic() > deadline:
                raise Refusal(f"The scheduler at {self.address} has no workers. Start some, then run again.")
            time.sleep(0.2)
        new = present - self.checked
        for package, version in VERSIONS.items():
            for worker, theirs in self._ask(new, version).items():
                _compare(f"The worker at {worker}", package, theirs)
        self.checked = present & self.checked | self._tell(new, _check_worker, self.mode)
        return self.checked

    def _hand_out(self, ticket: str, job: Job) -> None:
        with self._connection():
            workers = self._workers(RETURN_SECONDS)
            self.holders = workers & self.holders | self._tell(workers - self.holders, _take_job, ticket, job)

    def _until_grown(self, remaining: Iterator[Submission], size: int) -> Iterator[Submission]:
        while len(self.holders) <= 1.5 * size and (submission := next(remaining, None)):
            yield submission

    def map(self, job: Job, submissions: Iterable[Submission]) -> Iterator[tuple[str, Graded]]:
        import distributed

        ticket = digest({job.assignment.name: repr(job.basis("")).encode()})

        def submit(files: Files) -> Any:
            with self._connection():
                return self.client.submit(_grade, ticket, files, pure=False)

        def patiently(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            """Dask would wait for ever for a worker, so this looks at them now and then."""
            seconds = 2
            with self._connection():
                while True:
                    with contextlib.suppress(TimeoutError):
                        return call(*arguments, timeout=seconds, **options)
                    self._hand_out(ticket, job)
                    seconds += 1  # A large result may need longer to arrive.

        wait = functools.partial(patiently, distributed.wait)
        self.holders = set()
        remaining = iter(submissions)
        returned: list[Submission] = []
        # A new round takes up what was handed back, and widens the window to the workers that have joined.
        while first := returned or list(itertools.islice(remaining, 1)):
            self._hand_out(ticket, job)
            returned, size = [], max(1, len(self.holders))
            items = ((item, item[1]) for item in itertools.chain(first, self._until_grown(remaining, size)))
            for (student, files), future in pool.windowed(submit, wait, items, 4 * size):
                answer = patiently(_outcome, future)
                if isinstance(answer, Graded):
                    yield student, answer
                elif isinstance(answer, str):
                    self.checked.discard(answer)  # A new worker can have the address of an old one.
                    self.holders.discard(answer)
                    self._hand_out(ticket, job)
                    returned.append((student, files))
                else:
                    self._hand_out(ticket, job)  # If an unfit worker has joined, this names it.
                    died = isinstance(answer, distributed.KilledWorker)
                    cause = "each worker that took it died" if died else f"{type(answer).__name__} on a worker"
                    yield student, fault(job.basis(digest(files)), cause)


def _endpoint(address: str, require_encryption: bool | None) -> tuple[str, int]:
    """The host and port. Unless Dask is told otherwise, plain text is only for this machine."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port
        if not (host and port and parts.scheme in ("tcp", "tls")):
            raise ValueError
    except ValueError:
        raise Refusal(f"{address!r} is not a scheduler's address. Write it as tls://HOST:PORT.") from None
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = host == "localhost"
    if parts.scheme == "tcp" and (require_encryption or (require_encryption is None and not local)):
        raise Refusal(
            f"{address} would carry checks and students' work unencrypted. Use tls://, or on a network that you "
            "trust set DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=False."
        )
    return host, port


def _connect(address: str) -> Any:
    try:
        import dask
        import distributed
    except ImportError:
        raise Refusal("--scheduler needs Dask. In Set 16's folder, run: pip install '.[dask]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs a traceback for what it also raises.
    warnings.filterwarnings("ignore", category=distributed.versions.VersionMismatchWarning)
    warnings.filterwarnings("ignore", "Sending large graph")
    endpoint = _endpoint(address, dask.config.get("distributed.comm.require-encryption"))
    security: Any = distributed.Security()
    if address.startswith("tls://") and not (security.tls_ca_file and security.tls_client_cert):
        raise Refusal(f"{address} needs ca-file and client.cert under distributed.comm.tls in Dask's configuration.")
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise Refusal(f"The TLS files in Dask's configuration cannot be used: {error.strerror}.") from None
    try:
        socket.create_connection(endpoint, CONNECT_SECONDS).close()  # Dask would retry, and hide the cause.
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refusal(f"The scheduler at {address} cannot be reached: {cause}.") from None
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, security=security, set_as_default=False)
    except Exception:
        raise Refusal(
            f"{address} does not answer as a Dask scheduler. Check the port, tcp:// or tls://, the certificates, "
            "and that its Dask is the same version."
        ) from None


@contextlib.contextmanager
def on_cluster(address: str, mode: Mode) -> Iterator[Mapper]:
    """A mapper on this scheduler's workers, all of which have this machine's versions and can grade in this mode."""
    client = _connect(address)
    try:
        with client.as_current():
            yield _Cluster(client, address, mode).map
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=CONNECT_SECONDS)
