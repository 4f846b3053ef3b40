"""Digests of the answers in a notebook, by which a change under a manual mark is noticed."""

import itertools
from collections.abc import Mapping

from autograder.notebook.code import imported_modules, text_digest
from autograder.notebook.lesson import Role
from autograder.notebook.repair import Step


def whole_answer(answer: Step, steps: list[Step], files: Mapping[str, bytes]) -> str:
    """All that a marker reads as one answer: the cell, and the student's own that go with it."""
    place = steps.index(answer)
    if answer.kind != "code":
        own_below = itertools.takewhile(lambda step: not step.released, steps[place + 1 :])
        texts = []
        for step in (answer, *own_below):
            if step.kind != "code":
                texts += [step.source, *(picture.data for picture in step.saved)]
        return "\n".join(texts)

    texts, needed = [answer.source], answer.code.reads | answer.names
    for step in reversed(steps):
        if step.released is None and step.code.binds & needed:
            texts.append(step.source)
            needed |= step.code.reads
    for module in sorted(imported_modules("\n".join(texts))):
        if f"{module}.py" in files and module != "selfcheck":
            texts.append(files[f"{module}.py"].decode(errors="replace"))
    return "\n".join(texts)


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
