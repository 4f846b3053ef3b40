"""The roster's groups, and the marks that members share on the work that they share."""

import re
from collections import defaultdict
from dataclasses import replace

from autograder.course.gradebook import Gradebook
from autograder.course.names import run_together
from autograder.course.register import Register
from autograder.course.results import answer_of, given_on
from autograder.course.submissions import GradeRow, Submission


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


def teams(register: Register) -> dict[str, list[str]]:
    """For each student whose work is a group's, all who have or had that group's work."""
    by_group = defaultdict(set)
    for student in register.receipts.keys() | register.earlier.keys():
        for receipt in (register.receipts.get(student), *register.earlier.get(student, ())):
            if receipt and receipt.group:
                by_group[receipt.group].add(student)
    receipts = register.receipts.items()
    return {student: sorted(by_group[item.group]) for student, item in receipts if item.group}


def with_shared(own: Submission, team: list[Submission]) -> Submission:
    """What a person gave on one member's copy counts for those who have nothing of their own."""
    shared = replace(own, team_marks=defaultdict(set), team_comments={})
    for other in team:
        is_same_work = other.stored.conditions.work == own.stored.conditions.work
        for key, row in other.given_by_hand():
            if not (is_same_work or given_on(other, key, row) == answer_of(own.stored, key)):
                continue
            if isinstance(row, GradeRow):
                shared.team_marks[key].add((row.manual, row.extra or None))
            else:
                shared.team_comments.setdefault(key, row.given)
    return shared
