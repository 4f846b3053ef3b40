"""What one submission costs each part of a cluster. Run `python -m benchmarks.costs`."""

import contextlib
import itertools
import pickle
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import distributed

from autograder.engine.cluster import on_cluster
from autograder.engine.grade import grade
from autograder.engine.job import Job
from autograder.notebook.submission import read_submission
from autograder.operations import grade as grading
from autograder.operations.start import demo_assignments
from autograder.sandbox.confine import Mode
from autograder.sandbox.session import Session
from benchmarks import classes

GRADED, SENT, WRITTEN = 6, 50, 100  # submissions
Costs = dict[str, float]


@contextlib.contextmanager
def cpu(
    costs: Costs, what: str, count: int, clock: Callable[[], float] = time.process_time
) -> Iterator[None]:
    began = clock()
    yield
    costs[f"{what}, ms of CPU"] = 1000 * (clock() - began) / count


@contextlib.contextmanager
def clock_with_children() -> Iterator[Callable[[], float]]:
    """The fork server keeps no account of its children, so their CPU time is read at their end."""
    close, spent = Session.close, []

    def counted(session: Session) -> None:
        spent.append(sum(session._process.cpu_times()[:2]))
        close(session)

    with mock.patch.object(Session, "close", counted):
        yield lambda: time.process_time() + sum(spent)


def measure(folder: Path, name: str, client: distributed.Client) -> Costs:
    costs: Costs = {}
    course, assignment = classes.ours(folder, name, WRITTEN)
    job, students = Job(assignment, course.limits, Mode.CONFINED), course.students(name)
    work = [
        read_submission(course.submitted(student, name), job.limits)
        for student in students[:GRADED]
    ]
    grade(job, work[0])
    with clock_with_children() as clock, cpu(costs, "Worker", GRADED, clock):
        results = [grade(job, files) for files in work]
    for what, items in (("To the worker", work), ("Back", results)):
        costs[f"{what}, kB"] = sum(len(pickle.dumps(item)) for item in items) / GRADED / 1000

    # As many bytes as a submission, but quick to refuse, so that Dask's idling is not counted.
    unreadable = {"work.txt": bytes(sum(map(len, work[0].values())))}
    with on_cluster(client.scheduler.address, job.mode) as mapper:
        list(mapper(job, [("", unreadable)]))
        with (
            cpu(costs, "Scheduler", SENT, lambda: client.run_on_scheduler(time.process_time)),
            cpu(costs, "Your machine: Dask", SENT),
        ):
            list(mapper(job, [("", unreadable)] * SENT))

    def replay(job, submissions):
        for (key, _), result in zip(submissions, itertools.cycle(results)):
            yield key, result

    with cpu(costs, "Your machine: reading, gradebook and pages", WRITTEN):
        grading.grade(course, [name], grading.Options(job.mode, replay))
    tracemalloc.start()
    grading.grade(course, [name], grading.Options(job.mode, replay, force=True))
    costs["Your machine: memory, kB"] = tracemalloc.get_traced_memory()[1] / WRITTEN / 1000
    tracemalloc.stop()
    written = [course.gradebook, *course.autograded().rglob("*"), *course.feedback().rglob("*")]
    costs["Written to disk, kB"] = (
        sum(path.stat().st_blocks * 512 for path in written) / WRITTEN / 1000
    )
    return costs


def main() -> None:
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "n_workers": 1,
        "threads_per_worker": 1,
    }
    with (
        tempfile.TemporaryDirectory(prefix="set16-bench-") as folder,
        distributed.SubprocessCluster(**local) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(1)
        columns = {
            name: measure(Path(folder), name, client)
            for name in (classes.LIGHT, *demo_assignments())
        }
    print(f"| For one submission | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for what in columns[classes.LIGHT]:
        print(f"| {what} | {' | '.join(f'{costs[what]:.1f}' for costs in columns.values())} |")


if __name__ == "__main__":
    main()
