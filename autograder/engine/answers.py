"""Digests of the answers in a notebook, by which a change under a manual mark is noticed."""

from autograder.notebook.code import text_digest
from autograder.notebook.lesson import Role


class Answers:
    """Takes a notebook's answer and test cells in order, and knows which answers a test is on."""

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self.above: dict[str, str] = {}  # the code answers since the tests before, by grade id
        self._is_tested = False

    def add(self, role: Role, grade_id: str, is_code: bool, source: str, blank: bool) -> None:
        if role is Role.TEST:
            self.digests[grade_id] = text_digest(*self.above.values())
            self._is_tested = True
        elif role is Role.ANSWER:
            self.digests[grade_id] = "" if blank else text_digest(source)
            if is_code:
                if self._is_tested:
                    self.above, self._is_tested = {}, False
                self.above[grade_id] = source
