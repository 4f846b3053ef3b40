"""The three ways in which work stops, by whose move it is next."""


class Refusal(Exception):
    """The instructor has something to put right. The message is one clear line, shown without a traceback."""


class Ungradable(Exception):
    """One submission cannot be marked. It is reported with this cause, and is never a zero."""


class GraderFault(Exception):
    """The grader itself failed on one submission, which the next run tries again."""
