"""Plug-ins for nbgrader's exchange."""

import contextlib
import os
import stat
from pathlib import Path

from nbgrader.exchange import default


class List(default.ExchangeList):
    def ensure_root(self) -> None:
        """Until the course's own exchange exists, Formgrader offers no Release button."""
        if Path(self.root).parent == Path(self.coursedir.root):
            with contextlib.suppress(OSError):
                Path(self.root).mkdir(exist_ok=True)
        super().ensure_root()


class ReleaseAssignment(default.ExchangeReleaseAssignment):
    def ensure_root(self) -> None:
        """All can write to it. Sticky, it lets nobody put their own course in the place of ours."""
        super().ensure_root()
        with contextlib.suppress(PermissionError):  # It is an administrator's.
            os.chmod(self.root, os.stat(self.root).st_mode | stat.S_ISVTX)
