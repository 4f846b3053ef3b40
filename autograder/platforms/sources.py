"""Lists the files of a zip or a folder without reading them. Links and paths that lead outside are never followed."""

import contextlib
import functools
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Refusal, Ungradable
from autograder.limits import MB, Limits
from autograder.notebooks.files import CLUTTER, DEEPEST, Files, printable

MOST_FILES, MOST_BYTES = 200_000, 10_000 * MB  # in one download


@dataclass(frozen=True)
class Item:
    path: str
    size: int
    read: Callable[[], bytes]
    changed: str = ""  # sorts by time
    refused: str = ""  # why it must not be read

    @property
    def parts(self) -> list[str]:
        return self.path.split("/")


def _is_clutter(part: str) -> bool:
    return part in CLUTTER or (part.startswith(".") and part != "..")


def _is_too_long(path: str) -> bool:
    parts = path.encode().split(b"/")
    return len(parts) > DEEPEST or sum(map(len, parts)) > 800 or max(map(len, parts)) > 240


def _read_file(path: Path, size: int, owner: int | None) -> bytes:
    flags = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
    with open(os.open(path, flags), "rb") as file:
        # This also stops a hard link, and a folder that was swapped for a link after it was listed.
        if owner not in (None, os.fstat(file.fileno()).st_uid):
            raise OSError(0, "it belongs to someone else")
        return file.read(size)


def walk(folder: Path, owner: int | None = None, prefix: str = "") -> Iterator[Item]:
    """A folder's files. With `owner`, only that user's can be read."""
    with os.scandir(folder) as entries:
        for entry in entries:
            path, about = prefix + printable(entry.name).replace("\\", "_"), entry.stat(follow_symlinks=False)
            if _is_clutter(entry.name):
                continue
            if _is_too_long(path):
                yield Item(path[:200], 0, bytes, refused="its path is too long")
            elif stat.S_ISDIR(about.st_mode):
                try:
                    yield from walk(Path(entry.path), owner, f"{path}/")
                except OSError as error:
                    yield Item(f"{path}/", 0, bytes, refused=str(error.strerror))
            elif stat.S_ISREG(about.st_mode):
                yield Item(path, about.st_size, functools.partial(_read_file, Path(entry.path), about.st_size, owner))
            else:
                yield Item(path, 0, bytes, refused="it is a link, or no ordinary file")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these two methods are unpacked in bounded pieces, whatever size the zip claims.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses an unusual kind of compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _members(archive: zipfile.ZipFile) -> Iterator[Item]:
    for member in archive.infolist():
        path = printable(member.filename.replace("\\", "/").replace("\xa0", " ")).removeprefix("./")
        parts = path.split("/")
        if path.endswith("/") or (".." not in parts and any(map(_is_clutter, parts))):
            continue
        if member.flag_bits & 1:
            raise Refusal(f"{archive.filename} has a password. Unpack it, and collect the folder.")
        refused = ""
        if ".." in parts or not all(parts) or parts[0].endswith(":"):
            refused = "its path leads out of the zip"
        elif stat.S_ISLNK(member.external_attr >> 16):
            refused = "it is a link"
        elif _is_too_long(path):
            refused = "its path is too long"
        changed = "".join(f"{number:02}" for number in member.date_time)
        yield Item(path, member.file_size, functools.partial(_read_member, archive, member), changed, refused)


@contextlib.contextmanager
def listed(source: Path) -> Iterator[list[Item]]:
    """What a download holds. The items can be read until the block ends."""
    with contextlib.ExitStack() as stack:
        if source.is_dir():
            found = walk(source)
        else:
            try:
                try:
                    archive = zipfile.ZipFile(source, metadata_encoding="utf-8")  # Many tools do not flag it.
                except UnicodeDecodeError:
                    archive = zipfile.ZipFile(source)
            except (zipfile.BadZipFile, ValueError, NotImplementedError):
                raise Refusal(f"{source} is not a folder or a whole zip. If it was cut short, get it again.") from None
            found = _members(stack.enter_context(archive))
        items, size = [], 0
        for item in found:
            items.append(item)
            size += item.size
            if len(items) > MOST_FILES or size > MOST_BYTES:
                raise Refusal(
                    f"{source} is past the limit of {MOST_FILES:,} files or {MOST_BYTES // MB:,} MB unpacked."
                )
        yield sorted(items, key=lambda item: item.path)


def read(items: Mapping[str, Item], limits: Limits) -> Files:
    """One submission's files, by the names that they are to have."""
    if sum(item.size for item in items.values()) > limits.submission_mb * MB:
        raise Ungradable(f"The files hold more than {limits.submission_mb:g} MB, and were not collected.")
    if len(items) > limits.files:
        raise Ungradable(f"There are more than {limits.files:g} files, and they were not collected.")
    files = {}
    for name, item in items.items():
        try:
            files[name] = item.read()
        except (OSError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise Ungradable(f"{name} could not be read: {getattr(error, 'strerror', None) or error}.") from None
    return files
