"""What a confined child can read, apart from its scratch folder."""

import functools
import os
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Refusal
from autograder.settings import CONFIG, Course

SYSTEM_FILES = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /etc/localtime /etc/mime.types
    /usr/share/zoneinfo /usr/share/fonts
    /dev/urandom /proc/self /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
"""
SYSTEM_SECRETS = ("/proc", "/sys", "/dev", "/etc", "/run")


@dataclass(frozen=True)
class Reach:
    """A course's part in it. The paths are absolute, with their links resolved."""

    shared: Sequence[str] = ()  # folders that notebooks may read
    closed: Sequence[str] = ()  # no folder in or above one of these is opened
    closed_from_above: Sequence[str] = ()  # no folder above one of these is, nor the one itself

    def exposed_by(self, folder: Path) -> str | None:
        """What would be given away by opening a folder, if anything."""
        for path in (*self.closed_from_above, *self.closed):
            if Path(path).is_relative_to(folder):
                return path
        return next((path for path in self.closed if folder.is_relative_to(path)), None)


def reach_of(course: Course) -> Reach:
    closed = [*course.private_folders(), *map(Path, SYSTEM_SECRETS)]
    closed.append(Path(sysconfig.get_path("data"), "share", "set16"))
    above = [course.root, Path.home(), Path(tempfile.gettempdir())]
    reach = Reach((), _resolved(closed), _resolved(above))
    for folder in course.shared_folders():
        if exposed := reach.exposed_by(folder) or _course_in(folder):
            raise Refusal(
                f"{CONFIG}: Set16.shared_folders has {folder}, which would let students' code "
                f"read {exposed}. Put the data in a folder of its own."
            )
    return Reach(_resolved(course.shared_folders()), reach.closed, reach.closed_from_above)


def _resolved(paths: Sequence[Path]) -> tuple[str, ...]:
    return tuple(map(os.path.realpath, paths))


def _course_in(folder: Path) -> Path | None:
    """Another course, or a checkout of the kit."""
    for pattern in (CONFIG, f"*/{CONFIG}"):
        for config in folder.glob(pattern):
            return config.parent
    return None


def _pythons_own() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages()]
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    return [Path(folder) for folder in folders]


@functools.cache
def always_readable() -> list[Path]:
    paths = [*_pythons_own(), *map(Path, SYSTEM_FILES.split())]
    return [path for path in paths if path.exists()]


def _libraries_in(folder: Path) -> Iterator[Path]:
    """Of a folder that may hold other things too, such as a checkout."""
    is_installers = any(folder.glob("*.dist-info"))
    for path in folder.glob("[!.]*"):
        is_module = path.suffix in (".py", ".so") or os.path.exists(path / "__init__.py")
        # `pip install --target` puts the kit's solutions into share/.
        if (is_module or is_installers) and path.name != "share" and os.path.exists(path):
            yield path.resolve()


@functools.cache
def added_libraries() -> dict[Path, list[Path]]:
    """What PYTHONPATH and .pth files add, by the folder or zip that is on the path."""
    own, added = _resolved(_pythons_own()), {}
    for entry in map(Path, _resolved([Path(entry) for entry in sys.path if entry])):
        if any(map(entry.is_relative_to, own)) or not os.access(entry, os.R_OK):
            continue
        if entry.is_file():
            added[entry] = [entry]
        elif not _course_in(entry):
            added[entry] = list(_libraries_in(entry))
    return added


def readable(reach: Reach) -> tuple[list[Path], list[Path]]:
    """The files and folders that may be read, and the folders that may only be listed."""
    paths, listed = [*always_readable(), *map(Path, reach.shared)], []
    if cache := os.environ.get("MPLCONFIGDIR"):  # Or matplotlib would list the fonts afresh.
        paths += Path(cache).glob("fontlist-*.json")
    for entry, libraries in added_libraries().items():
        if reach.exposed_by(entry):
            continue
        if entry.is_dir():
            listed.append(entry)
        for path in libraries:
            if path.parent == entry or not reach.exposed_by(path):  # A link may lead anywhere.
                paths.append(path)
    return paths, listed
