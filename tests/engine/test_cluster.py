"""`set16 grade --scheduler`, on a real scheduler with worker processes on loopback, over TLS."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import dask
import distributed
import psutil
import pytest

from autograder.engine import cluster, scheduler
from autograder.engine.cluster import on_cluster
from autograder.engine.grade import grade
from autograder.engine.job import Job
from autograder.errors import Refusal
from autograder.limits import Limits
from autograder.sandbox.confine import Mode, obstacle
from support import (
    BIN,
    as_bytes,
    assignment,
    graded,
    marks,
    mistake,
    released,
    run,
    scores,
    solved,
    submit,
)
from support.stock import stored

pytestmark = [
    pytest.mark.xdist_group("cluster"),
    pytest.mark.skipif(
        bool(obstacle()) or not shutil.which("openssl"), reason="needs confinement and openssl"
    ),
]


def until(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def certificate(folder):
    """Dask's TLS settings, with a certificate made as in docs/cluster.md."""
    cert, key = str(folder / "cluster.crt"), str(folder / "cluster.key")
    options = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=set16"]
    subprocess.run(
        ["openssl", *options, "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    roles = {role: {"cert": cert, "key": key} for role in ("scheduler", "worker", "client")}
    return {**dask.config.get("distributed.comm.tls"), "ca-file": cert, **roles}


class Farm:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.tls = folder, stack, certificate(folder)
        (folder / "dask.yaml").write_text(json.dumps({"distributed": {"comm": {"tls": self.tls}}}))
        self.env = {"DASK_CONFIG": str(folder / "dask.yaml")}
        stack.enter_context(dask.config.set({"distributed.comm.tls": self.tls}))
        file = folder / "scheduler.json"
        options = [
            "--protocol",
            "tls",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        ]
        self.scheduler = self.start("scheduler", *options)
        self.address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]
        self.client = stack.enter_context(
            distributed.Client(self.address, set_as_default=False, timeout=120)
        )

    def start(self, *arguments):
        command = [BIN / "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        environment = {**os.environ, **self.env, "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        process = self.stack.enter_context(
            subprocess.Popen(command, cwd=self.folder, env=environment)
        )
        self.stack.callback(process.kill)
        return process

    def add_worker(self):
        self.start(
            "worker",
            self.address,
            "--nthreads",
            "1",
            "--no-nanny",
            "--dashboard-address",
            "127.0.0.1:0",
        )

    def workers(self, count):
        """The addresses of exactly so many workers, started or killed as need be."""
        present = sorted(self.client.nthreads())
        for pid in (
            self.client.run(os.getpid, workers=present[count:]).values() if present[count:] else ()
        ):
            psutil.Process(pid).kill()
        for _ in range(count - len(present)):
            self.add_worker()
        until(lambda: len(self.client.nthreads()) == count)
        return sorted(self.client.nthreads())

    @contextlib.contextmanager
    def changed(self, worker, name, value):
        """One worker's process as it would be on a different machine."""
        start = "import sys, unittest.mock as m; "
        start += f"sys.patch = m.patch({name!r}, {value}); sys.patch.start()"
        self.client.run(exec, start, {}, workers=[worker])
        try:
            yield
        finally:
            self.client.run(exec, "import sys; sys.patch.stop()", {}, workers=[worker])


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setattr(scheduler, "CONNECT_SECONDS", 120)
        yield Farm(tmp_path_factory.mktemp("cluster"), stack)


def perceptron(**changes):
    return Job(replace(assignment("perceptron"), **changes), Limits(), Mode.CONFINED)


def work(scratch):
    notebook = solved()
    notebook["cells"].append(
        {"cell_type": "code", "metadata": {}, "source": scratch, "outputs": []}
    )
    return {"perceptron.ipynb": as_bytes(notebook)}


def refusal(address, mode=Mode.CONFINED):
    with pytest.raises(Refusal) as caught, on_cluster(address, mode):
        pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_command_gives_the_marks_of_a_local_run(farm, course):
    farm.workers(2)
    exercise = next(iter(marks(graded(solved()))))
    wrong = solved(**{exercise: mistake("perceptron", exercise)[1]})
    notebooks = {"sample-01": solved(), "sample-02": wrong, "sample-03": released("perceptron")}
    for student, notebook in {**notebooks, "sample-04": b"%PDF-1.7"}.items():
        submit(course, student, "perceptron", notebook)
    output = run(course, "set16", "grade", "--scheduler", farm.address, env=farm.env)
    assert "Graded 4 submissions, confined" in output and "Could not grade sample-04" in output
    entries = stored(course, "perceptron")
    local = {student: scores(graded(notebook)) for student, notebook in notebooks.items()}
    assert len({tuple(points.values()) for points in local.values()}) == 3
    for student, points in local.items():
        assert {cell: entries[student][cell] for cell in points} == points
        assert (course.feedback(student, "perceptron") / "perceptron.html").exists()


def test_checks_find_their_data_without_a_shared_disk_and_children_do_not(farm):
    (worker, _) = farm.workers(2)
    original = assignment("perceptron")
    reads = "\nimport pathlib\n"
    reads += "assert pathlib.Path(__file__).with_name('rows.txt').read_text() == 'six'\n"
    job = perceptron(
        folder=farm.folder / "absent" / "perceptron",
        files={**original.files, "rows.txt": b"six"},
        checks=original.checks + reads,
        fingerprint="with-data",
    )
    folder = farm.client.run(lambda dask_worker: dask_worker.local_directory)[worker]
    copy = Path(folder, "with-data", "absent", "perceptron", "rows.txt")
    submissions = [
        (path, work(f"open({str(path)!r}).read()")) for path in (copy, farm.folder / "cluster.key")
    ]
    with on_cluster(farm.address, Mode.CONFINED) as mapper:
        results = dict(mapper(job, submissions))
    assert len(results) == 2
    for path, item in results.items():
        assert path.exists() and "PermissionError" in " ".join(item.notes["perceptron"])
        assert sum(scores(item).values()) == sum(scores(graded(solved())).values())


def test_the_job_crosses_the_network_once_for_each_worker(farm):
    farm.workers(2)
    sent = []

    class Counted(dict):
        def __reduce__(self):
            sent.append(1)
            return dict, (dict(self),)

    job = perceptron(files=Counted(assignment("perceptron").files))
    with on_cluster(farm.address, Mode.CONFINED) as mapper:
        assert (
            len(list(mapper(job, [(number, {"x.txt": b"%d" % number}) for number in range(20)])))
            == 20
        )
    assert len(sent) == 1  # The scheduler passes it on.


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        (
            "autograder.engine.worker.code_version",
            "lambda: 'abc'",
            "has Set 16 abc, but this machine has Set 16 ",
        ),
        (
            "autograder.engine.worker.code_version",
            "lambda: __import__('set17')",
            "has no working Set 16",
        ),
        ("platform.python_version", "lambda: '3.8.1'", "has Python 3.8.1, but"),
        ("importlib.metadata.version", "lambda name: '0.9'", "has numpy 0.9, but"),
        ("autograder.sandbox.confine.landlock_version", "lambda: 0", "cannot be confined here"),
        (
            "autograder.sandbox.confine.always_readable",
            "lambda: [__import__('pathlib').Path('/')]",
            "code can read",
        ),
    ],
)
def test_one_unfit_worker_is_named_before_any_work_is_sent(farm, name, value, words):
    worker = farm.workers(2)[1]
    with farm.changed(worker, name, value):
        message = refusal(farm.address)
    assert f"The worker at {worker}" in message and words in message


def test_a_worker_that_cannot_confine_is_used_only_when_asked(farm):
    job, files = replace(perceptron(), mode=Mode.UNCONFINED), work("")
    with (
        farm.changed(
            farm.workers(2)[0], "autograder.sandbox.confine.landlock_version", "lambda: 0"
        ),
        on_cluster(farm.address, Mode.UNCONFINED) as mapper,
    ):
        assert dict(mapper(job, [("sample-01", files)]))["sample-01"] == grade(job, files)


def test_wrong_tls_settings_are_named(farm, tmp_path):
    for settings, words in [
        ({**farm.tls, "ca-file": None}, "needs ca-file and client.cert"),
        ({**farm.tls, "ca-file": str(tmp_path / "absent.crt")}, "No such file"),
        (certificate(tmp_path), "the certificates"),
    ]:
        with dask.config.set({"distributed.comm.tls": settings}):
            assert words in refusal(farm.address)


def test_a_killed_worker_loses_nothing_and_a_new_one_takes_over(farm):
    (worker,) = farm.workers(1)
    job = perceptron()
    submissions = {
        f"sample-{number}": work(f"import time; time.sleep(0.2); n = {number}")
        for number in range(6)
    }
    results = []
    with on_cluster(farm.address, Mode.CONFINED) as mapper:
        for student, item in mapper(job, submissions.items()):
            results.append((student, item))
            if len(results) == 1:
                assert farm.client.processing()[worker]
                farm.workers(0)
                farm.workers(1)
    assert sorted(results) == [
        (student, grade(job, files)) for student, files in submissions.items()
    ]


def test_losing_every_worker_and_then_the_scheduler(farm, monkeypatch):
    """The last test that can use the farm."""
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0)
    monkeypatch.setattr(cluster, "RETURN_SECONDS", 0)
    farm.workers(1)

    def submissions():
        yield "sample-01", work("import time; time.sleep(5)")
        farm.workers(0)

    with on_cluster(farm.address, Mode.CONFINED) as mapper:
        with pytest.raises(Refusal, match="has no workers"):
            list(mapper(perceptron(), submissions()))
        assert "has no workers" in refusal(farm.address)
        farm.client.close()
        farm.scheduler.kill()
        until(lambda: mapper.__self__.client.status != "running")
        monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 1)
        with pytest.raises(Refusal, match="was lost. Run again"):
            list(mapper(perceptron(), [("sample-01", {})]))


def test_an_unreachable_scheduler():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            refusal(address) == f"The scheduler at {address} cannot be reached: Connection refused."
        )


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "needs Dask" in refusal("")


@pytest.mark.parametrize(
    "address", ["", "scheduler", "tls://scheduler:port", "http://scheduler:1", "tcp://[::1"]
)
def test_what_is_no_address(address):
    with pytest.raises(Refusal, match="tls://HOST:PORT"):
        scheduler.endpoint(address, None)


def test_plain_text_stays_on_this_machine_unless_allowed():
    assert scheduler.endpoint("localhost:1", None) == ("localhost", 1)
    assert scheduler.endpoint("tcp://[::1]:1", None) == ("::1", 1)
    assert scheduler.endpoint("tls://far.invalid:1", None) == scheduler.endpoint(
        "tcp://far.invalid:1", False
    )
    for address, required in [("far.invalid:1", None), ("tcp://127.0.0.1:1", True)]:
        with pytest.raises(Refusal, match="unencrypted"):
            scheduler.endpoint(address, required)
