"""Plug-ins for nbgrader's exchange."""

import contextlib
import difflib
import os
import stat
from pathlib import Path

from nbgrader.exchange import default
from nbgrader.utils import notebook_hash

from autograder.course import write
from autograder.native.settings import course_of, is_asked_for
from autograder.notebooks.files import printable


class List(default.ExchangeList):
    def ensure_root(self) -> None:
        """Until the course's own exchange exists, Formgrader offers no Release button."""
        if Path(self.root).parent == Path(self.coursedir.root):
            with contextlib.suppress(OSError):
                Path(self.root).mkdir(exist_ok=True)
        super().ensure_root()


class ReleaseAssignment(default.ExchangeReleaseAssignment):
    def ensure_root(self) -> None:
        """nbgrader needs a folder that all can write to. Sticky, it lets nobody put their own course in our place."""
        super().ensure_root()
        with contextlib.suppress(PermissionError):  # It is an administrator's.
            os.chmod(self.root, os.stat(self.root).st_mode | stat.S_ISVTX)


class ReleaseFeedback(default.ExchangeReleaseFeedback):
    """A student finds a page by the name that their notebook has, and sees none unless all their notebooks have one."""

    def copy_files(self) -> None:
        course, name = course_of(self, self.coursedir), self.coursedir.assignment_id
        for folder in sorted(course.feedback().glob(f"*/{name}")):
            student, pages = folder.parent.name, {page.stem: page for page in sorted(folder.glob("*.html"))}
            if not (pages and is_asked_for(student, self.coursedir)):
                continue
            try:
                secret = (folder / "submission_secret.txt").read_text(encoding="utf-8")
            except (OSError, ValueError):
                secret = ""
            if not secret:
                self.log.warning("%s did not hand in through the exchange, and cannot fetch.", printable(student))
                continue
            theirs = {path.stem for path in course.submitted(student, folder.name).glob("*.ipynb")}
            unclaimed = {stem: page for stem, page in pages.items() if stem not in theirs} or pages
            for stem in theirs | pages.keys():
                page = pages.get(stem) or unclaimed[difflib.get_close_matches(stem, unclaimed, 1, 0)[0]]
                target = Path(
                    self.dest_path,
                    f"{notebook_hash(secret=secret, notebook_id=os.fsencode(stem).decode(errors='replace'))}.html",
                )
                write(target, page.read_bytes())
                target.chmod(0o644)  # Only those who know its name can reach it.
            self.log.info("Released feedback on %s for %s", folder.name, printable(student))
