"""The ways in which work stops, by whose move it is next."""

import logging
import sqlite3

# What the instructor should hear though the work goes on. Each front door shows these its own way.
notices = logging.getLogger("set16")


class Refusal(Exception):
    """The instructor has something to put right. The message is one line, with no traceback."""


class Ungradable(Exception):
    """One submission cannot be marked. It is reported with this cause, and is never a zero."""


class OverLimit(Ungradable):
    """A submission is past one of the course's limits."""


class GraderFault(Exception):
    """The grader itself failed on one submission, which the next run tries again."""


# Those that end a command with one line, and no traceback.
STOPPING_ERRORS = (Refusal, GraderFault, OSError, sqlite3.Error)


def in_one_line(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename or 'the system'}: {error.strerror or error}"
    if isinstance(error, sqlite3.Error):
        return f"the gradebook cannot be used: {error}"
    return str(error)
