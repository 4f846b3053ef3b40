"""Confinement by Landlock, seccomp and resource limits. Linux-only imports stay in functions."""

import ctypes
import enum
import errno
import functools
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path

from autograder.errors import Refusal
from autograder.limits import MB, Limits
from autograder.sandbox.reach import Reach, always_readable, readable


class Mode(enum.StrEnum):
    CONFINED = "confined"
    # For root in a container, where Landlock may be missing: file permissions keep the child out.
    OTHER_USER = "other user"
    UNCONFINED = "unconfined"


NOBODY = 65534
# Anything not listed fails, so sockets, new processes, signals to others and future system calls
# are all shut.
ALLOWED_CALLS = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 pipe pipe2 sendfile
    fsync fdatasync ftruncate
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    readlink readlinkat getdents64 getcwd chdir fchdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask recvfrom getsockname
    mmap munmap mremap mprotect madvise msync brk
    futex set_robust_list rseq sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit getrandom sysinfo uname
    getpid gettid getppid getuid geteuid getgid getegid getgroups exit exit_group
"""
# These could touch other processes, or files that Landlock lets a child only read. An error would
# break shutil.copy, SQLite or OpenMP, so they succeed and do nothing.
IGNORED_CALLS = """
    chmod fchmod fchmodat fchmodat2 utime utimes utimensat listxattr llistxattr flistxattr
    flock sched_setaffinity
"""
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 1, 22, 38, 2
CLONE_THREAD = 0x10000


def obstacle() -> str | None:
    """Why this machine cannot confine a process, if it cannot."""
    if sys.platform != "linux":
        return "this is not Linux"
    if not landlock_version():
        return "the kernel offers no Landlock"
    try:
        import pyseccomp  # noqa: F401
    except (RuntimeError, OSError):
        return "libseccomp is not installed"
    return None


def landlock_version() -> int:
    import py_landlock

    try:
        return py_landlock.get_abi_version()
    except (py_landlock.LandlockError, OSError):
        return 0


@functools.cache
def call_filter() -> bytes:
    """The seccomp program. The fork server compiles it once for all its children."""
    import fcntl
    import termios

    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def add(action: int, call: str, *conditions: seccomp.Arg) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:
            rules.add_rule(action, call, *conditions)

    for call in ALLOWED_CALLS.split():
        add(seccomp.ALLOW, call)
    for call in IGNORED_CALLS.split():
        add(seccomp.ERRNO(0), call)
    # Before ABI 3, Landlock lets O_RDONLY | O_TRUNC empty a file that may only be read.
    for call, flags in (("open", 1), ("openat", 2)):
        add(seccomp.ALLOW, call, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_TRUNC, 0))
        for access in (os.O_WRONLY, os.O_RDWR):
            add(seccomp.ALLOW, call, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_ACCMODE, access))
    # Threads, but no processes. clone3 hides its flags from us, and ENOSYS makes glibc use clone.
    add(seccomp.ALLOW, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    add(seccomp.ERRNO(errno.ENOSYS), "clone3")
    add(seccomp.ALLOW, "prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    # asyncio needs a socket pair. With no address to send to, it leads nowhere else.
    add(seccomp.ALLOW, "socketpair", seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX))
    add(seccomp.ALLOW, "sendto", seccomp.Arg(4, seccomp.EQ, 0))
    # F_SETOWN is left out: it would let a file descriptor signal another process.
    for command in ("F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL"):
        add(seccomp.ALLOW, "fcntl", seccomp.Arg(1, seccomp.EQ, getattr(fcntl, command)))
    add(seccomp.ALLOW, "fcntl", seccomp.Arg(1, seccomp.EQ, fcntl.F_GETLK))
    for lock in (fcntl.F_SETLK, fcntl.F_SETLKW):
        add(seccomp.ERRNO(0), "fcntl", seccomp.Arg(1, seccomp.EQ, lock))
    for request in (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO, termios.TCGETS):
        add(seccomp.ALLOW, "ioctl", seccomp.Arg(1, seccomp.EQ, request))
    with tempfile.TemporaryFile() as program:
        rules.export_bpf(program)
        program.seek(0)
        return program.read()


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))


def _prctl(option: int, *arguments: int) -> None:
    padded = [ctypes.c_ulong(argument) for argument in (*arguments, 0, 0, 0, 0)[:4]]
    if ctypes.CDLL(None, use_errno=True).prctl(option, *padded):
        raise OSError(ctypes.get_errno(), f"prctl {option} failed")


def confine(mode: Mode, scratch: Path, limits: Limits, reach: Reach) -> None:
    """Confines this process, which must have no other thread yet. Raises if any part fails."""
    if mode is Mode.CONFINED and (reason := obstacle()):
        raise OSError(reason)
    if sys.platform != "linux":
        return
    _limit_resources(limits)
    steps = b"" if mode is Mode.UNCONFINED else call_filter()
    if mode is not Mode.UNCONFINED and landlock_version():
        _restrict_files(scratch, reach)
    if mode is Mode.OTHER_USER:
        _become_nobody(scratch)
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # After setuid, which clears it.
    if steps:
        program = _Program(len(steps) // 8, steps)
        _prctl(PR_SET_NO_NEW_PRIVS, 1)
        _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def _limit_resources(limits: Limits) -> None:
    import resource

    loaded = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    wanted = {
        resource.RLIMIT_AS: int(loaded + limits.memory_mb * MB),
        resource.RLIMIT_FSIZE: int(limits.disk_mb * MB),
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_CORE: 0,
    }
    for limit, value in wanted.items():
        _, ceiling = resource.getrlimit(limit)
        if ceiling != resource.RLIM_INFINITY:
            value = min(value, ceiling)
        resource.setrlimit(limit, (value, value))


def _restrict_files(scratch: Path, reach: Reach) -> None:
    from py_landlock import AccessFs, Landlock

    # Not strict: old kernels lack rights for the network, signals and truncation. seccomp has them.
    rules = Landlock(strict=False)
    paths, listed = readable(reach)
    for folder in listed:
        rules.add_path_rule(folder, access=AccessFs.READ_DIR)
    for path in filter(os.path.exists, paths):
        access = AccessFs.READ_FILE
        if path.is_dir():
            access |= AccessFs.READ_DIR
        rules.add_path_rule(path, access=access)
    read_and_write = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
    rules.add_path_rule(os.devnull, access=read_and_write)
    rules.allow_read_write(scratch).add_path_rule(scratch, access=AccessFs.REFER).apply()


def _become_nobody(scratch: Path) -> None:
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def mode_for_own_code() -> Mode:
    """A course's own code, as in a build, is confined where that can be had, and runs anyway."""
    return Mode.UNCONFINED if obstacle() else Mode.CONFINED


def mode_for_submissions(unconfined: bool, *private: Path, option: str = "--unconfined") -> Mode:
    """Students' code is confined or refused. It must not be able to read the `private` folders.

    `option` is how the user asks for `unconfined`.
    """
    if unconfined:
        return Mode.UNCONFINED
    if reason := obstacle():
        raise Refusal(
            f"Students' code cannot be confined here: {reason}. Grade in WSL2 or on a Linux "
            f"machine, or use {option} to run it with all your own rights."
        )
    for folder in private:
        for path in always_readable():
            if folder.resolve().is_relative_to(path.resolve()):
                raise Refusal(
                    f"{folder} lies inside {path}, which students' code can read. "
                    "Move it elsewhere."
                )
    return Mode.CONFINED
