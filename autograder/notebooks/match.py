"""Finds which of a student's cells is which cell of the released notebook."""

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from rapidfuzz import fuzz, process

from autograder.notebooks.cells import Cell
from autograder.notebooks.code import analyse, essence
from autograder.notebooks.lesson import Lesson, Part, Role

SIMILAR = 85  # percent


def in_order(pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most (cell, part) pairs that rise in both. The others have been moved."""
    chains: list[list[tuple[int, int]]] = []
    for pair in sorted(pairs):
        length = bisect.bisect_left(chains, pair[1], key=lambda chain: chain[-1][1])
        chains[length : length + 1] = [[*(chains[length - 1] if length else []), pair]]
    return chains[-1] if chains else []


class Match:
    """`cell_of` maps a part's index to its cell's. Cells in neither it nor `spare` are the student's own."""

    def __init__(self, lesson: Lesson, cells: Sequence[Cell], files: Mapping[str, bytes]) -> None:
        self.parts, self.cells, self.files = lesson.parts, cells, files
        self.texts = [essence(cell.source) for cell in cells]
        self.released = [essence(part.source) for part in self.parts]
        self.cell_of: dict[int, int] = {}
        self.spare = {index for index, text in enumerate(self.texts) if not text}  # empty cells and plain copies
        self.stubs: dict[int, int] = {}  # answer cells that were left as released
        self.more_text: dict[int, list[int]] = {}  # further cells of a written answer
        self.defined_by = functools.cache(self._defined_by)
        self.labelled = self._label()
        self._match_given()
        self._match_answers()

    def own(self) -> list[int]:
        taken = {*self.cell_of.values(), *self.spare, *(i for more in self.more_text.values() for i in more)}
        return [index for index in range(len(self.cells)) if index not in taken]

    def anchors(self) -> list[tuple[int, int]]:
        return in_order((cell, part) for part, cell in {**self.stubs, **self.cell_of}.items())

    def places(self) -> list[int]:
        """For each cell, the part that it follows, or -1."""
        anchors, place = dict(self.anchors()), -1
        return [place := anchors.get(index, place) for index in range(len(self.cells))]

    def test_after(self, slot: int) -> int:
        tests = (index for index in range(slot, len(self.parts)) if self.parts[index].role is Role.TEST)
        return next(tests, len(self.parts))

    def _defined_by(self, source: str) -> frozenset[str]:
        starred = re.findall(r"^(?:from +(\w+) +import +\*|%run +(?:-i +)?(\w+)\.py)", source, re.MULTILINE)
        helpers = (self.files.get(f"{first or second}.py", b"") for first, second in starred)
        return analyse(source).defines.union(
            *(analyse(text.decode("utf-8-sig", "replace")).defines for text in helpers)
        )

    def _label(self) -> dict[int, list[int]]:
        """The cells that claim to be each part: by grade id, by cell id, or by having its very text."""
        by_grade_id = {part.grade_id: index for index, part in enumerate(self.parts) if part.grade_id}
        by_id = {part.id: index for index, part in enumerate(self.parts)}
        by_text = defaultdict(list)
        for index, text in enumerate(self.released):
            by_text[text].append(index)
        labelled, previous = defaultdict(list), -1
        for index, (cell, text) in enumerate(zip(self.cells, self.texts, strict=True)):
            label = by_grade_id.get(cell.grade_id, by_id.get(cell.id))
            alike = by_text.get(text, []) if text else []
            if alike and label not in alike:
                label = next((part for part in alike if part > previous), alike[-1])
            if label is not None:
                labelled[label].append(index)
                previous = label
        return dict(labelled)

    def _match_given(self) -> None:
        given = [index for index, part in enumerate(self.parts) if part.role is not Role.ANSWER]
        for index in given:
            if claims := self.labelled.get(index):
                self.cell_of[index] = max(claims, key=lambda cell: fuzz.ratio(self.texts[cell], self.released[index]))
                self.spare |= {cell for cell in claims if self.texts[cell] == self.released[index]}
        claimed = {cell for claims in self.labelled.values() for cell in claims}
        loose = {cell: self.texts[cell] for cell in self.own() if cell not in claimed}
        for index in given:
            if index not in self.cell_of and (
                best := process.extractOne(self.released[index], loose, scorer=fuzz.ratio, score_cutoff=SIMILAR)
            ):
                self.cell_of[index] = best[2]
                del loose[best[2]]

    def _is_untouched(self, cell: int, slot: int) -> bool:
        if self.texts[cell] in ("", self.released[slot]):
            return True
        part, theirs = self.parts[slot], analyse(self.cells[cell].source).statements
        return bool(part.names and theirs) and all(line.is_stub for line in theirs)

    def _match_answers(self) -> None:
        slots = [index for index, part in enumerate(self.parts) if part.role is Role.ANSWER]
        places = self.places()
        for slot in slots:
            claims = self.labelled.get(slot, [])
            untouched = [cell for cell in claims if self._is_untouched(cell, slot)]
            self.spare.update(untouched)
            if untouched:
                self.stubs[slot] = untouched[0]
            # A copy of an answer cell may have been reused for something else.
            attempts = [cell for cell in claims if cell not in untouched]
            fitting = [cell for cell in attempts if self._answers(cell, self.parts[slot]) or not self.parts[slot].names]
            timely = [cell for cell in fitting if places[cell] < self.test_after(slot)]
            if chosen := timely or fitting:
                self.cell_of[slot] = chosen[-1]

        places, anchored = self.places(), [-1, *(part for _, part in self.anchors())]

        def beside(cell: int, slot: int) -> bool:
            before = max(part for part in anchored if part < slot)
            return places[cell] in (before, slot)

        def answers(cell: int, slot: int) -> bool:
            return self.cells[cell].kind == "code" and self._answers(cell, self.parts[slot])

        # From the surest sign to the weakest, each tried on all answers before the next.
        signs: list[Callable[[int, int], bool]] = [
            lambda cell, slot: answers(cell, slot) and beside(cell, slot),
            lambda cell, slot: answers(cell, slot) and places[cell] < self.test_after(slot),
            answers,
            lambda cell, slot: cell in self.labelled.get(slot, ()),
        ]
        for sign in signs:
            for slot in slots:
                if slot not in self.cell_of and (found := [cell for cell in self.own() if sign(cell, slot)]):
                    self.cell_of[slot] = found[-1]
        for slot in slots:
            part = self.parts[slot]
            if slot not in self.cell_of and not (part.names and slot in self.stubs):
                found = [cell for cell in self.own() if self.cells[cell].kind == part.kind and beside(cell, slot)]
                if found:
                    self.cell_of[slot] = found[0]
                    if part.kind != "code" and slot + 1 not in slots:
                        self.more_text[slot] = found[1:]

    def _answers(self, cell: int, part: Part) -> bool:
        return bool(part.names) and bool(self.defined_by(self.cells[cell].source) & part.names)

    def belongs(self) -> bool:
        """Whether this is the lesson's notebook at all: it has much of its text, or half of its answers."""
        telling = [index for index, part in enumerate(self.parts) if part.role is not Role.ANSWER]
        kept = [
            index
            for index in telling
            if index in self.cell_of and fuzz.ratio(self.texts[self.cell_of[index]], self.released[index]) >= SIMILAR
        ]
        names = frozenset().union(*(part.names for part in self.parts))
        defined = frozenset().union(*(self.defined_by(cell.source) for cell in self.cells if cell.kind == "code"))
        ids = {part.grade_id for part in self.parts if part.role is Role.ANSWER}
        return (
            3 * sum(len(self.released[index]) for index in kept) > sum(len(self.released[index]) for index in telling)
            or 2 * len(names & defined) > len(names)
            or (bool(ids) and not names and ids <= {cell.grade_id for cell in self.cells})
        )
