"""Gives each member of a group a copy of the work that was handed in for it."""

from collections import defaultdict
from dataclasses import replace

from autograder.course import groups, people, register
from autograder.course.attempts import Attempt
from autograder.course.gradebook import Gradebook, Student
from autograder.course.identity import identify
from autograder.notebook.submission import SECRET

Work = tuple[str, list[Attempt]]  # a student's id, and their attempts in order


class Sharing:
    def __init__(self, book: Gradebook, name: str, unplaced: list[str]) -> None:
        self.book = book
        self.name = name
        self.unplaced = unplaced
        self.groups = groups.members_by_group(book)
        self._receipts = register.load(book.course, name).receipts
        # A worksheet's groups are remembered, for a zip that comes without it.
        self._named = dict(self.groups)
        for student, receipt in sorted(self._receipts.items()):
            if receipt.group and receipt.group not in self.groups and receipt.person:
                self._named.setdefault(receipt.group, []).append(student)
        self.moves: dict[str, str] = {}
        self._students = people.everyone(book)
        # Blackboard gives a group's name in the place of a user name, which became a bare id.
        bare = {key for key in self.groups if self._students.get(key) == Student(key)}
        self._strangers = people.provisional(book.course) | bare.difference(*self.groups.values())
        self._set_aside: list[list[Attempt]] = []

    def set_aside_groups(self, arrivals: list[list[Attempt]]) -> list[list[Attempt]]:
        """Keeps what bears a group's name, or several ids. Returns the rest."""
        roster = {key: item for key, item in self._students.items() if key not in self._strangers}
        by_key = defaultdict(list)
        for group in self._named:
            by_key[groups.group_key(group)].append(group)
        named = {}
        for place, attempts in enumerate(arrivals):
            person = attempts[-1].person
            if not attempts[-1].receipt.group:
                named[place] = by_key.get(groups.group_key(person.name or person.key), [])
        doubtful = [place for place, found in named.items() if found]
        known = identify([arrivals[place][-1].person for place in doubtful], roster, by_name=False)

        for index, place in enumerate(doubtful):
            (group, *others), person = named[place], arrivals[place][-1].person
            # Canvas names a group's file for the group, and gives it the id of one member.
            is_members = person.lms_id and known.get(index) in self._named[group]
            if not others and (index not in known or is_members):
                for attempt in arrivals[place]:
                    attempt.members = self._named[group]
                    attempt.receipt = replace(attempt.receipt, group=group)
        self._set_aside = [attempts for attempts in arrivals if attempts[-1].members]
        return [attempts for attempts in arrivals if not attempts[-1].members]

    def share_out(self, own: list[Work], for_groups: bool) -> list[Work]:
        """With `for_groups`, what one member has handed in under their own name is the group's."""
        shared = self._of_members(dict(own)) if for_groups else []
        for attempts in self._set_aside:
            shared += self._of_named_group(attempts)
        self._adopt(own + shared)
        return own + shared

    def _of_named_group(self, attempts: list[Attempt]) -> list[Work]:
        """Canvas takes a group's feedback on the file of the member whose id it bears."""
        person, members = attempts[-1].person, attempts[-1].members
        copies = {member: _copies(attempts) for member in members}
        if person.lms_id:
            sender = identify([person], self._students, by_name=False).get(0, "")
            for copy, attempt in zip(copies.get(sender, copies[members[0]]), attempts, strict=True):
                key = person.key if sender in members else ""
                copy.receipt = replace(copy.receipt, key=key, reply=attempt.receipt.reply)
        for member in members:
            known = self._receipts.get(member)
            if known and known.person and known.has_same_source(attempts[-1].receipt):
                own = {name: getattr(known, name) for name in ("key", "name", "reply", "person")}
                for copy in copies[member] if not person.lms_id else ():
                    copy.receipt = replace(copy.receipt, **own, made_up=known.made_up)
        return list(copies.items())

    def _of_members(self, own: dict[str, list[Attempt]]) -> list[Work]:
        shared = []
        for group, members in self.groups.items():
            senders = [member for member in members if member in own]
            others = [member for member in members if member not in own]
            if len(senders) == 1:
                for attempt in own[senders[0]]:
                    attempt.receipt = replace(attempt.receipt, group=group)
                shared += [(member, _copies(own[senders[0]])) for member in others]
            elif senders and others:
                self.unplaced.append(
                    f"{group}: {' and '.join(senders)} each handed in, so nothing new went to "
                    f"{', '.join(others)}"
                )
        return shared

    def _adopt(self, work: list[Work]) -> None:
        """Before its members were known, a group was a student. Its marks go to one of them."""
        course, members = self.book.course, defaultdict(list)
        for student, attempts in work:
            if group := attempts[-1].receipt.group:
                for label in {group, attempts[-1].person.key}:
                    members[attempts[-1].receipt.platform, groups.group_key(label)].append(student)
        if not members:
            return
        busy, everyone = set(course.students(self.name)), {student for student, _ in work}
        for stranger, receipt in register.load(course, self.name).receipts.items():
            key = receipt.platform, groups.group_key(receipt.name or receipt.key)
            free = [member for member in members.get(key, ()) if member not in busy]
            if free and stranger not in everyone and not receipt.group:
                self.moves[stranger] = free[0]
                busy.add(free[0])
        people.reassign(self.book, self.moves, [self.name], self._strangers)


def _copies(attempts: list[Attempt]) -> list[Attempt]:
    """Without what would send a member's feedback to the one who handed in."""
    copies = []
    for attempt in attempts:
        receipt = replace(attempt.receipt, key="", reply="", person=None, made_up=False)
        entries = {path: entry for path, entry in attempt.entries.items() if path != SECRET}
        copies.append(replace(attempt, receipt=receipt, entries=entries))
    return copies
