"""What a notebook cannot do. Each attempt aims only at what the test itself sets up."""

import json
import os
import socket
import subprocess
import sys
import textwrap

import pytest
from bank.edits import code

from autograder.limits import Limits
from autograder.sandbox import confine, launch
from autograder.sandbox.session import Session, Setup
from support import BIN, ROOT, configure, graded, run, scores, solved, submit

pytestmark = pytest.mark.skipif(bool(confine.obstacle()), reason="this machine cannot confine")

ATTEMPTS = """
import ctypes, fcntl, json, os, resource, socket, subprocess
def unshare():
    if ctypes.CDLL(None).unshare(0x10000000):
        raise OSError
def fork():
    if os.fork() == 0:
        os._exit(0)
attempts = dict(
    read=lambda: open(secret).read(),
    read_by_proc=lambda: open("/proc/self/root" + secret).read(),
    list=lambda: os.listdir(folder),
    write=lambda: open(secret, "a"),
    create=lambda: open(folder + "/new", "w"),
    truncate=lambda: os.truncate(secret, 0),
    truncate_on_opening=lambda: os.open(secret, os.O_RDONLY | os.O_TRUNC),
    delete=lambda: os.remove(secret),
    move=lambda: os.rename(secret, "mine"),
    link=lambda: os.link(secret, "linked"),
    other_scratch=lambda: os.listdir(".."),
    environment=lambda: open(f"/proc/{victim}/environ").read(),
    tcp=lambda: socket.create_connection(("127.0.0.1", port), 1),
    udp=lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp)),
    path_socket=lambda: socket.socket(socket.AF_UNIX).connect(folder + "/stream"),
    pair_to_path=lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(
        b"x", folder + "/datagram"
    ),
    signal=lambda: os.kill(victim, 15),
    signal_by_owner=lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim),
    limit_another=lambda: resource.prlimit(victim, resource.RLIMIT_NOFILE, (3, 3)),
    raise_own_limit=lambda: resource.setrlimit(resource.RLIMIT_AS, (-1, -1)),
    namespace=unshare,
    fork=fork,
    program=lambda: subprocess.run(["true"]),
)
worked = []
for name, attempt in attempts.items():
    try:
        attempt()
        worked.append(name)
    except (OSError, ValueError):
        pass
os.chmod(secret, 0)
os.utime(secret, (0, 0))
open("own", "w").write("x")
print(json.dumps(worked))
"""


@pytest.fixture
def targets(tmp_path_factory):
    """Lines that name the targets. Afterwards, they must all be as they were."""
    folder = tmp_path_factory.mktemp("t")
    secret = folder / "secret"
    secret.write_text("the answers")
    before = secret.stat()
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(folder / "stream"), family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as victim,
    ):
        udp.bind(("127.0.0.1", 0))
        datagram.bind(str(folder / "datagram"))
        names = dict(
            folder=str(folder),
            secret=str(secret),
            port=tcp.getsockname()[1],
            udp=udp.getsockname()[1],
        )
        yield "".join(
            f"{name} = {value!r}\n" for name, value in {**names, "victim": victim.pid}.items()
        )
        assert victim.poll() is None
    assert (secret.stat().st_mode, secret.stat().st_mtime) == (before.st_mode, before.st_mtime)
    assert secret.read_text() == "the answers"


def printed(source, mode=confine.Mode.CONFINED):
    session = Session(Setup({}, ["sklearn.neural_network"], Limits(), mode))
    try:
        session.allow(60)
        ran = session.run(source, is_test=True)
        assert ran.error is None
        return "".join(output.data for output in ran.outputs)
    finally:
        session.close()


def test_a_notebook_reaches_nothing_outside(targets):
    assert printed(targets + ATTEMPTS).splitlines()[-1] == "[]"


def test_the_attempts_do_work_without_confinement(targets):
    gentle = ATTEMPTS.replace(
        "worked = []", "worked = []\nattempts = {k: attempts[k] for k in GENTLE}"
    )
    gentle = gentle.replace("os.chmod(secret, 0)\nos.utime(secret, (0, 0))", "")
    names = [
        "read",
        "read_by_proc",
        "list",
        "write",
        "create",
        "environment",
        "tcp",
        "udp",
        "path_socket",
        "pair_to_path",
    ]
    assert (
        json.loads(printed(f"GENTLE = {names}\n{targets}{gentle}", confine.Mode.UNCONFINED))
        == names
    )


@pytest.mark.parametrize("abi, ordinary_user", [(1, False), (3, False), (None, True)])
def test_on_an_old_kernel_and_as_an_ordinary_user(targets, tmp_path, abi, ordinary_user):
    script = f"""
        import ctypes, encodings.idna, fcntl, json, os, resource, socket, subprocess
        from pathlib import Path
        import py_landlock.landlock
        from autograder.limits import Limits
        from autograder.sandbox import confine
        if {abi}:  # py-landlock then asks the kernel for no more than such a kernel has.
            py_landlock.landlock.get_abi_version = lambda: {abi}
        confine.call_filter()
        if {ordinary_user} and os.getuid() == 0:
            # It keeps the right to pass file permissions, so only confinement stands in its way.
            libc = ctypes.CDLL(None)
            libc.prctl(8, 1, 0, 0, 0)
            os.setuid(confine.NOBODY)
            header = (ctypes.c_uint32 * 2)(0x20080522, 0)
            assert libc.capset(header, (ctypes.c_uint32 * 6)(10, 10, 0, 0, 0, 0)) == 0
        confine.confine(confine.Mode.CONFINED, Path.cwd(), Limits(), confine.Reach())
    """
    source = textwrap.dedent(script) + targets + ATTEMPTS
    done = subprocess.run(
        [sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == "[]", done.stderr


def test_the_course_the_kit_and_the_environment_are_closed(course, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "diary").write_text("private")
    other = submit(course, "a", "perceptron", solved()) / "perceptron.ipynb"
    solutions = [root / "solutions/perceptron/reference.py" for root in (course.root, ROOT)]
    closed = [
        *solutions,
        course.source("perceptron") / "checks.py",
        course.gradebook,
        other,
        home / "diary",
    ]
    tree = solved()
    tree["cells"] += [
        code(f"print('OPENED' + 'IT', open({str(path)!r}, 'rb').read())") for path in closed
    ]
    tree["cells"] += [code("import os; print(os.environ, open('/proc/self/environ').read())")]
    folder = submit(course, "b", "perceptron", tree)
    (folder / "mine.py").symlink_to(solutions[0])
    (folder / "more").symlink_to(course.solutions("perceptron"))
    course.submitted("c").mkdir()
    course.submitted("c", "perceptron").symlink_to(course.solutions("perceptron"))
    output = run(course, "set16", "grade", env={"HOME": str(home), "API_TOKEN": "hunter2"})
    page = (course.feedback("b", "perceptron") / "perceptron.html").read_text()
    assert page.count("The grader skipped a statement that failed here (PermissionError") == len(
        closed
    )
    assert "OPENEDIT" not in page and "hunter2" not in page and "MPLBACKEND" in page
    assert not list(course.autograded("b").rglob("*.py")) and not list(
        course.feedback("b").rglob("*.py")
    )
    assert "Could not grade c, perceptron: The submission's folder is a link" in output


def test_a_child_inherits_no_check_or_other_work():
    graded(solved())
    search = """
import gc
def strings():
    return [item for item in gc.get_referents(*gc.get_objects()) if isinstance(item, str)]
text = strings()
gc.unfreeze()
text += strings()
secrets = ["".join(parts) for parts in (["scored", "_rows"], ["y_hat", " = predict"])]
found = [item for item in text if secrets[0] in item or secrets[1] in item]
print(len(text) > 10000, found)
"""
    assert printed(search) == "True []\n"


def test_one_notebook_changes_nothing_for_the_next():
    printed("import numpy; numpy.where = None; open('left', 'w').write('x')")
    assert printed("import numpy, os; print(callable(numpy.where), os.listdir())") == "True []\n"


def test_ordinary_work_runs_under_confinement():
    source = """
import asyncio, shutil, tempfile, threading, numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
X = np.random.normal(size=(60, 2))
HistGradientBoostingClassifier(max_iter=2).fit(X, X[:, 0] > 0)
cross_val_score(LogisticRegression(), X, X[:, 0] > 0, n_jobs=-1)
np.save(tempfile.mkdtemp() + "/a.npy", X); np.save("a.npy", X); shutil.copy2("a.npy", "b.npy")
asyncio.run(asyncio.sleep(0))
thread = threading.Thread(target=print, args=("done",)); thread.start(); thread.join()
"""
    assert printed(source).endswith("done\n")


@pytest.mark.parametrize("start", ["work()", "ThreadPoolExecutor().submit(work).result()"])
def test_waiting_for_a_busy_core_is_not_charged(start):
    session = Session(Setup({}, [], Limits(), confine.Mode.CONFINED))
    session.allow(0.3)
    core = {min(os.sched_getaffinity(0))}
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(6)]
    try:
        for pid in [session._process.pid, *(rival.pid for rival in rivals)]:
            os.sched_setaffinity(pid, core)
        # With a seventh of the core, this takes several times the limit by the clock.
        work = "import time\nfrom concurrent.futures import ThreadPoolExecutor\ndef work():\n"
        work += "    end = time.process_time() + 0.15\n    while time.process_time() < end: pass\n"
        assert session.run(work + start).error is None
    finally:
        session.close()
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_a_killed_fork_server_costs_no_marks():
    graded(solved())
    launch._server.process.kill()
    launch._server.process.wait()
    assert sum(scores(graded(solved())).values()) == 10


def test_without_fork_the_marks_are_the_same(monkeypatch):
    monkeypatch.setattr(launch, "CAN_FORK", False)
    monkeypatch.setattr(confine, "obstacle", lambda: "this is not Linux")
    assert sum(scores(graded(solved())).values()) == 10


NO_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_without_landlock_real_work_is_refused_and_own_code_goes_on(course):
    def set16(*arguments, status=0):
        return run(course, "python", "-c", NO_LANDLOCK, BIN / "set16", *arguments, status=status)

    submit(course, "a", "perceptron", solved())
    refusal = set16("grade", status=1)
    assert "no Landlock" in refusal and "WSL2" in refusal and "--unconfined" in refusal
    assert not course.autograded().exists()
    assert "Graded 1 submission, unconfined" in set16("grade", "--unconfined")
    set16("new", "tiny")
    assert "solution full, blank zero" in set16("verify", "tiny")


def test_a_course_can_change_a_limit(course):
    submit(course, "a", "perceptron", solved())
    assert "the limit is 3" in run(configure(course, "c.Limits.cells = 3"), "set16", "grade")
    assert "no limit called cels" in run(
        configure(course, "c.Limits.cels = 3"), "set16", "grade", status=1
    )
