"""A submission's files, as bytes. Links are never followed, and zips are opened only in memory."""

import hashlib
import io
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from autograder.errors import Ungradable
from autograder.limits import MB, Limits

Files = dict[str, bytes]
CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "venv", "feedback", "Thumbs.db"}
RECEIPTS = ("timestamp.txt", "submission_secret.txt")  # nbgrader's own, and no part of the work
DEEPEST = 20  # folders


def _is_clutter(name: str) -> bool:
    return name in CLUTTER or name.startswith(".")


def printable(name: str) -> str:
    """A file's or student's name, without control characters or undecodable bytes."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def digest(files: Mapping[str, bytes]) -> str:
    hasher = hashlib.sha256()
    for name in sorted(files):
        hasher.update(f"{name!a} {len(files[name])}\n".encode())
        hasher.update(files[name])
    return hasher.hexdigest()


class _Allowance:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.size, self.count = limits, 0, 0

    def take(self, size: int) -> None:
        self.size, self.count = self.size + size, self.count + 1
        if self.size > self.limits.submission_mb * MB:
            raise Ungradable(f"The files hold more than {self.limits.submission_mb:g} MB, with zips unpacked.")
        if self.count > self.limits.files:
            raise Ungradable(f"There are more than {self.limits.files:g} files and folders.")


def read_folder(folder: Path, limits: Limits) -> Files:
    """The regular files below a submission's folder, by relative path."""
    if folder.is_symlink():
        raise Ungradable("The submission's folder is a link, and links are not followed.")
    files: Files = {}
    allowance, pending = _Allowance(limits), [""]
    try:
        while pending:
            prefix = pending.pop()
            with os.scandir(folder / prefix) as entries:
                for entry in entries:
                    name = prefix + printable(entry.name)
                    if _is_clutter(entry.name) or name in RECEIPTS:
                        continue
                    if entry.is_file(follow_symlinks=False):
                        allowance.take(entry.stat().st_size)
                        files[name] = Path(entry.path).read_bytes()
                    elif entry.is_dir(follow_symlinks=False) and prefix.count("/") < DEEPEST:
                        allowance.take(0)
                        pending.append(f"{prefix}{entry.name}/")
    except OSError as error:
        raise Ungradable(f"A file could not be read: {error.strerror}.") from None
    return {printable(name): content for name, content in files.items()}


def _members(content: bytes, allowance: _Allowance) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            path = PurePosixPath(printable(member.filename.replace("\\", "/")))
            unsafe = (
                path.is_absolute() or stat.S_ISLNK(member.external_attr >> 16) or not 0 < len(path.parts) <= DEEPEST
            )
            # ".." starts with a dot, so it counts as clutter.
            if member.is_dir() or unsafe or any(_is_clutter(part) or len(part.encode()) > 255 for part in path.parts):
                continue
            allowance.take(member.file_size)
            # Only these two methods are unpacked in bounded pieces, whatever size the zip claims.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError("it uses an unusual kind of compression")
            with archive.open(member) as stream:
                yield str(path), stream.read(member.file_size)


def unpack(files: Files, limits: Limits) -> tuple[Files, list[str]]:
    """The files with each zip replaced by a folder of its name, and what is wrong with any that will not open."""
    allowance, unpacked, problems = _Allowance(limits), {}, []
    pending = list(files.items())
    for name, content in pending:
        if not name.lower().endswith(".zip"):
            unpacked[name] = content
            continue
        if name.lower().count(".zip/") >= 3:
            raise Ungradable("Zips are nested more than three deep.")
        try:
            pending += [(f"{name}/{inner}", data) for inner, data in _members(content, allowance)]
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError, OverflowError) as error:
            problems.append(f"{name} could not be opened: {printable(str(error))[:100]}.")
    return unpacked, problems
