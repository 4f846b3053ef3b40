"""What runs on a Dask cluster's workers.

A worker is checked and given the job once. After that it gets only a ticket with each submission.
One that does not know the ticket, because it is new or was restarted, hands the submission back.
"""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import autograder
from autograder import archives
from autograder.disk import Files, digest, write
from autograder.engine.grade import grade
from autograder.engine.job import Job
from autograder.engine.result import Result
from autograder.errors import Refusal
from autograder.sandbox import launch
from autograder.sandbox.confine import Mode, mode_for_submissions

_jobs: dict[str, Job] = {}


@dataclass(frozen=True)
class HandedBack:
    worker: str


@functools.cache
def code_version() -> str:
    """A digest of this package's own code, which changes with any release or patch."""
    files = archives.read_own_folder(Path(autograder.__file__).parent, archives.is_hidden)
    return digest({name: code for name, code in files.items() if name.endswith(".py")})[:16]


def check(mode: Mode, dask_worker: Any) -> None:
    # Checks redirect output and filter warnings for the whole process.
    if dask_worker.state.nthreads != 1:
        raise Refusal(
            "It has several threads. Start workers with --nthreads 1, and --nworkers for the cores."
        )
    private = [Path(dask_worker.local_directory)]
    key = dask_worker.security.tls_worker_key or dask_worker.security.tls_worker_cert
    if key and "\n" not in key:  # Otherwise it is the key itself, and no path.
        private.append(Path(key))
    mode_for_submissions(mode is Mode.UNCONFINED, *private)


def take_job(ticket: str, job: Job, dask_worker: Any) -> None:
    assignment = job.assignment
    # Loaded checks remember this folder, so it lasts as long as the worker. Dask removes it.
    top = Path(dask_worker.local_directory, assignment.fingerprint)
    folder = top / assignment.folder.parent.name / assignment.name
    for name, content in assignment.files.items():
        write(folder / name, content)
    launch.warm_up(assignment.imports)
    _jobs[ticket] = replace(job, assignment=replace(assignment, folder=folder))


def grade_by_ticket(ticket: str, files: Files) -> Result | HandedBack:
    from distributed import get_worker

    if ticket not in _jobs:
        return HandedBack(get_worker().address)
    return grade(_jobs[ticket], files)
