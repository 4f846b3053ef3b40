"""What a result was found under, and whether that still holds."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.machinery import PathFinder

import autograder
from autograder.compare.status import Status
from autograder.disk import Files, digest
from autograder.engine.result import Result
from autograder.errors import GraderFault, Ungradable
from autograder.notebook.submission import read_submission
from autograder.settings import Course

STOCK = "stock nbgrader"  # in place of a mode, for the marks that a course was adopted with
UNREAD = "unread: "  # and the cause, in place of a digest of the work
CATCHABLE_LIMITS = ("memory_mb", "disk_mb")  # Code may hide the error that they raise.


@dataclass(frozen=True)
class Conditions:
    work: str = ""  # a digest; empty where it is not known
    assignment: dict[str, str] = field(default_factory=dict)  # digests of what decides marks
    limits: dict[str, float] = field(default_factory=dict)
    mode: str = ""
    kit: str = ""
    libraries: dict[str, str] = field(default_factory=dict)  # those that failed to import


def read_work(course: Course, student: str, name: str) -> tuple[str, Files | Exception]:
    """A digest of a student's work, with its files or with what kept them from being read."""
    try:
        files = read_submission(course.submitted(student, name), course.limits)
    except (Ungradable, GraderFault) as error:
        return f"{UNREAD}{error}", error
    return digest(files), files


def installed(libraries: Iterable[str]) -> dict[str, str]:
    """For each library, a text that changes when it is installed or upgraded. None is imported."""
    stamps = {}
    for library in libraries:
        spec = PathFinder.find_spec(library)
        if spec is None:
            stamps[library] = ""
        else:
            place = spec.origin or next(iter(spec.submodule_search_locations or ()))
            stamps[library] = str(os.stat(place).st_mtime_ns)
    return stamps


def facts_changed(then: Conditions, now: Conditions) -> list[str]:
    """Why a result says nothing of the work any more. The right mark may be higher or lower."""
    lowered = [name for name, value in then.limits.items() if now.limits.get(name, value) < value]
    reasons = [f"Limits.{name} was lowered" for name in lowered]
    # Work that a limit kept from being read may well be the same.
    was_hidden_by_limit = UNREAD in then.work + now.work and then.limits != now.limits
    if not then.work:
        reasons.append("the earlier mark may have been for other work")
    elif then.work != now.work and not was_hidden_by_limit:
        reasons.append("the student's work changed")
    elif then.work != now.work and not lowered:
        reasons.append("a limit was raised")

    if then.work and not then.assignment:
        reasons.append("the assignment changed")
    for part, earlier in then.assignment.items():
        if now.assignment.get(part) != earlier:
            reasons.append(f"{part} changed")
    return reasons


def obstacles_changed(result: Result, then: Conditions, now: Conditions) -> list[str]:
    """Why work that lost marks may now earn them."""
    reasons = []
    if result.lost_marks:
        for name, value in then.limits.items():
            may_have_hit_it = result.hit_limit or name in CATCHABLE_LIMITS
            if may_have_hit_it and now.limits.get(name, value) > value:
                reasons.append(f"Limits.{name} was raised")
        for library, stamp in installed(then.libraries).items():
            if stamp and stamp != then.libraries[library]:
                reasons.append(f"{library} was installed")
    return reasons


def why_stale(result: Result, then: Conditions, now: Conditions) -> list[str]:
    """Empty if the result still stands. A newer kit, or another library, is no reason."""
    return facts_changed(then, now) or obstacles_changed(result, then, now)


def grader_changed(result: Result, then: Conditions, now: Conditions) -> list[str]:
    """Why work is worth another run, though its result stands meanwhile."""
    if then.mode == STOCK:
        return ["the earlier mark was stock nbgrader's"]
    if then.mode != now.mode:
        return [f"it now ran {now.mode}"]
    if result.status is Status.UNGRADABLE and then.kit != autograder.__version__:
        return ["Set 16 was upgraded"]
    return []
