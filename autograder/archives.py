"""The one reader of folders, reader of zips and writer of zips.

A reader lists files without reading them. Links, and paths that lead outside, are not followed.
"""

import functools
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from autograder.disk import printable

CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "venv", "feedback", "Thumbs.db"}
DEEPEST_PATH, LONGEST_PATH, LONGEST_NAME = 20, 800, 240  # folders, bytes, bytes
READ_ERRORS = (
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    RuntimeError,
    OverflowError,
)


@dataclass(frozen=True)
class Entry:
    """A file in a folder or a zip."""

    path: str
    size: int = 0
    read: Callable[[], bytes] = bytes
    changed: str = ""  # sorts by time
    refused: str = ""  # why it is passed over

    @property
    def parts(self) -> list[str]:
        return self.path.split("/")


def is_clutter(name: str) -> bool:
    return name in CLUTTER or name.startswith(".")


def _is_too_long(path: str) -> bool:
    lengths = [len(part) for part in path.encode().split(b"/")]
    return len(lengths) > DEEPEST_PATH or sum(lengths) > LONGEST_PATH or max(lengths) > LONGEST_NAME


def _read_file(path: str, size: int, owner: int | None) -> bytes:
    flags = os.O_RDONLY
    for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
        flags |= getattr(os, name, 0)
    with open(os.open(path, flags), "rb") as file:
        # This also stops a hard link, and a folder that was swapped for a link after its listing.
        if owner is not None and os.fstat(file.fileno()).st_uid != owner:
            raise OSError(0, "it belongs to someone else")
        return file.read(size)


def _unreadable(error: OSError) -> bytes:
    raise error


def walk(
    folder: Path,
    skip: Callable[[str], bool] = is_clutter,
    *,
    owner: int | None = None,
    trusted: bool = False,
    list_folders: bool = False,
) -> Iterator[Entry]:
    """The files in and below a folder. A subfolder that is closed is an entry that cannot be read.

    With `owner`, only that user's files can be read. A `trusted` folder may link to files.
    """

    def below(place: Path | str, prefix: str) -> Iterator[Entry]:
        with os.scandir(place) as children:
            for child in children:
                if skip(child.name):
                    continue
                path = prefix + printable(child.name).replace("\\", "_")
                if _is_too_long(path):
                    yield Entry(path[:200], refused="its path is too long")
                elif child.is_dir(follow_symlinks=False):
                    if list_folders:
                        yield Entry(path, refused="it is a folder")
                    try:
                        yield from below(child.path, f"{path}/")
                    except OSError as error:
                        yield Entry(path, read=functools.partial(_unreadable, error))
                elif not child.is_file(follow_symlinks=trusted):
                    yield Entry(path, refused="it is a link, or no ordinary file")
                elif trusted:
                    yield Entry(path, child.stat().st_size, Path(child.path).read_bytes)
                else:
                    size = child.stat(follow_symlinks=False).st_size
                    yield Entry(path, size, functools.partial(_read_file, child.path, size, owner))

    return below(folder, "")


def read_own_folder(folder: Path, skip: Callable[[str], bool]) -> dict[str, bytes]:
    """All files of a folder of the instructor's or the kit's, in the order of their paths."""
    entries = sorted(walk(folder, skip, trusted=True), key=lambda entry: entry.parts)
    return {entry.path: entry.read() for entry in entries if not entry.refused}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def open_zip(source: Path | IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source, metadata_encoding="utf-8")  # Many tools do not flag it.
    except UnicodeDecodeError:
        return zipfile.ZipFile(source)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these two methods are unpacked in bounded pieces, whatever size the zip claims.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses an unusual kind of compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def members(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for member in archive.infolist():
        path = member.filename.replace("\\", "/").replace("\xa0", " ")
        path = printable(path).removeprefix("./")
        parts = path.split("/")
        if path.endswith("/") or (".." not in parts and any(map(is_clutter, parts))):
            continue
        if ".." in parts or "" in parts or parts[0].endswith(":"):
            yield Entry(path, refused="its path leads out of the zip")
        elif stat.S_ISLNK(member.external_attr >> 16):
            yield Entry(path, refused="it is a link")
        elif _is_too_long(path):
            yield Entry(path, refused="its path is too long")
        else:
            changed = "".join(f"{number:02}" for number in member.date_time)
            read = functools.partial(_read_member, archive, member)
            yield Entry(path, member.file_size, read, changed)


def write_zip(
    path: Path | IO[bytes], files: Iterable[tuple[str, bytes]], executable: Collection[str] = ()
) -> None:
    """The same files give the same zip."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files:
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, or unzip ignores the mode.
            mode = 0o755 if name in executable else 0o644
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
