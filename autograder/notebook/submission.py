"""A submission's files, as bytes and within the limits. Zips are opened only in memory."""

import io
from pathlib import Path

from autograder import archives
from autograder.disk import Files, printable
from autograder.errors import GraderFault, OverLimit, Ungradable
from autograder.limits import MB, Limits

# nbgrader's own files, which are no part of the work.
TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"
DEEPEST_ZIP = 3


class Allowance:
    """Counts files and bytes before they are read."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.size = 0
        self.count = 0

    def take(self, entry: archives.Entry) -> None:
        self.size += entry.size
        self.count += 1
        if self.size > self.limits.submission_mb * MB:
            raise OverLimit(
                f"The files hold more than {self.limits.submission_mb:g} MB, with zips unpacked."
            )
        if self.count > self.limits.files:
            raise OverLimit(f"There are more than {self.limits.files:g} files and folders.")


def read_submission(folder: Path, limits: Limits) -> Files:
    """The regular files in and below a submission's folder."""
    if folder.is_symlink():
        raise Ungradable("The submission's folder is a link, and links are not followed.")
    files: Files = {}
    allowance = Allowance(limits)
    try:
        for entry in archives.walk(folder, list_folders=True):
            if entry.parts[0] in (TIMESTAMP, SECRET):
                continue
            allowance.take(entry)
            if not entry.refused:
                files[entry.path] = entry.read()
    except OSError as error:
        raise GraderFault(f"a file in {folder} cannot be read: {error.strerror}") from None
    return files


def _unzip(content: bytes, allowance: Allowance) -> Files:
    files = {}
    with archives.open_zip(io.BytesIO(content)) as archive:
        for entry in archives.members(archive):
            if not entry.refused:
                allowance.take(entry)
                files[entry.path] = entry.read()
    return files


def unpack(files: Files, limits: Limits) -> tuple[Files, list[Ungradable]]:
    """The files with each zip replaced by a folder of its name, and why any would not open."""
    allowance = Allowance(limits)
    unpacked, problems = {}, []
    pending = list(files.items())
    for name, content in pending:
        if not name.lower().endswith(".zip"):
            unpacked[name] = content
            continue
        if name.lower().count(".zip/") >= DEEPEST_ZIP:
            raise Ungradable("Zips are nested more than three deep.")
        try:
            for path, data in _unzip(content, allowance).items():
                pending.append((f"{name}/{path}", data))
        except archives.READ_ERRORS as error:
            cause = printable(str(error))[:100]
            problems.append(Ungradable(f"{name} could not be opened: {cause}."))
    return unpacked, problems
