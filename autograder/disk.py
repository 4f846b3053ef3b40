"""Files as bytes by relative path, and writing one whole or not at all."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

Files = dict[str, bytes]


def printable(name: str) -> str:
    """A file's or student's name, without control characters or undecodable bytes."""
    if name.isprintable():
        return name
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(files: Mapping[str, bytes]) -> str:
    hasher = hashlib.sha256()
    for name in sorted(files):
        hasher.update(f"{name!a} {len(files[name])}\n".encode())
        hasher.update(files[name])
    return hasher.hexdigest()


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, which is gone afterwards unless it has been moved into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.part")
    draft.unlink(missing_ok=True)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> bool:
    """Writes a file whole or not at all, and only if it would change. Tells whether it did."""
    if isinstance(content, str):
        content = content.encode()
    if holds(path, content):
        return False
    with draft_of(path) as draft:
        draft.write_bytes(content)
        draft.replace(path)
    return True
