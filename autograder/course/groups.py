"""The roster's groups, and the marks that members share on the work that they share."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from autograder.course.gradebook import Gradebook
from autograder.course.names import run_together
from autograder.course.register import Receipt
from autograder.course.submissions import Submission


def group_key(name: str) -> str:
    """A roster's 3 is a platform's Group 3, and Canvas's group3."""
    return re.sub(r"^(group|team)(?=.)", "", run_together(name))


def members_by_group(book: Gradebook) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for student, name in book.rows("SELECT student_id, name FROM set16_group ORDER BY student_id"):
        groups[name].append(student)
    return dict(groups)


def set_group(book: Gradebook, student: str, name: str) -> None:
    book.execute("DELETE FROM set16_group WHERE student_id = ?", student)
    if name:
        book.execute("INSERT INTO set16_group VALUES (?, ?)", student, name)


def teams(receipts: Mapping[str, Receipt]) -> dict[str, list[str]]:
    """For each student whose work was collected for a group, all those who got that work."""
    by_group = defaultdict(list)
    for student, receipt in sorted(receipts.items()):
        if receipt.group:
            by_group[receipt.group].append(student)
    return {student: members for members in by_group.values() for student in members}


def with_shared(own: Submission, team: list[Submission]) -> Submission:
    """What a person gave on one member's copy counts for those who have nothing of their own."""
    shared = replace(own, team_marks=defaultdict(set), team_comments={})
    for other in team:
        if other.stored.conditions.work != own.stored.conditions.work:
            continue
        for key, row in other.grades.items():
            if row.given:
                shared.team_marks[key].add((row.manual, row.extra or None))
        for key, comment in other.comments.items():
            if comment.given:
                shared.team_comments.setdefault(key, comment.given)
    return shared
