"""Rebuilds a student's notebook on the frame of the released one, in the order in which it will run."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autograder.notebooks.cells import Output
from autograder.notebooks.code import DEFINITIONS, Statement, analyse
from autograder.notebooks.lesson import Part, Role
from autograder.notebooks.match import Match


@dataclass(eq=False)
class Step:
    """One cell of the repaired notebook. Without a part, it is one of the student's own."""

    kind: str
    source: str
    part: Part | None = None
    number: int = 0  # its place in the submitted notebook, from 1
    saved: tuple[Output, ...] = ()
    skip: bool = False  # shown with its saved outputs, and not run
    hidden: bool = False  # run, and not shown
    blank: bool = False

    @property
    def role(self) -> Role | None:
        return self.part.role if self.part else None

    @functools.cached_property
    def binds(self) -> frozenset[str]:
        return analyse(self.source).binds if self.kind == "code" else frozenset()

    @functools.cached_property
    def reads(self) -> frozenset[str]:
        return analyse(self.source).reads if self.kind == "code" else frozenset()


def repair(match: Match) -> tuple[list[Step], list[str]]:
    """The steps to run, and a sentence for each kind of repair."""
    steps = list(_arrange(match))
    notes = list(_notes(match))
    for answer in [step for step in steps if step.role is Role.ANSWER and step.kind == "code"]:
        notes += _gather_rest(answer, steps, match)
        notes += _gather_needs(answer, steps)
    _skip_dependants(steps)
    return steps, notes


def _own_step(match: Match, index: int) -> Step:
    cell = match.cells[index]
    return Step(cell.kind, cell.source, number=index + 1, saved=cell.outputs)


def _arrange(match: Match) -> Iterator[Step]:
    places, own = match.places(), match.own()[::-1]
    anchored = {part for _, part in match.anchors()}
    for index, part in enumerate(match.parts):
        # A given cell that is put back goes ahead of the student's own, which may build on it.
        if index in anchored or part.role in (Role.ANSWER, Role.TEST):
            while own and places[own[-1]] < index:
                yield _own_step(match, own.pop())
        step = Step(part.kind, part.full_source, part, skip=part.role is Role.ILLUSTRATION)
        if index not in match.cell_of:
            yield replace(step, blank=part.role is Role.ANSWER)
            continue
        cell = match.cell_of[index]
        theirs = _own_step(match, cell)
        step = replace(step, number=cell + 1, saved=theirs.saved)
        if part.role is Role.ANSWER:
            if part.kind == "code" and cell not in match.labelled.get(index, ()) and index in match.stubs:
                yield Step("code", part.source, hidden=True)  # The stub may hold given lines too.
            whole = [match.cells[each] for each in (cell, *match.more_text.get(index, ()))]
            saved = tuple(output for each in whole for output in each.outputs)
            yield replace(step, source="\n\n".join(each.source for each in whole), saved=saved)
        elif match.texts[cell] == match.released[index]:
            yield step
        elif not part.locked and theirs.kind == part.kind:
            yield replace(step, source=theirs.source)
        else:
            added = [replace(theirs, source=text, saved=()) for text in [_additions(theirs, part)] if text]
            yield from [*added, step] if part.role is Role.TEST else [step, *added]
    yield from (_own_step(match, index) for index in reversed(own))


def _additions(edited: Step, part: Part) -> str:
    """The definitions that a student typed into a read-only cell."""
    taken = analyse(part.full_source).binds

    def is_new(line: Statement) -> bool:
        defining = isinstance(line.node, (*DEFINITIONS, ast.Assign, ast.AnnAssign))
        return defining and not (line.binds and line.binds <= taken) and line.text not in part.source

    return analyse(edited.source).keep(is_new) if edited.kind == "code" else ""


def _gather_rest(answer: Step, steps: list[Step], match: Match) -> list[str]:
    """Brings in the names that an answer cell leaves undefined, when another cell of the student's defines them."""
    assert answer.part
    notes = []
    for name in sorted(answer.part.names - (frozenset() if answer.blank else match.defined_by(answer.source))):
        if name in analyse(answer.part.source).defines and not answer.blank:
            continue
        holders = [
            step
            for step in steps
            if step.number and step.kind == "code" and step is not answer and name in match.defined_by(step.source)
            if step.part is None or (step.role is Role.ANSWER and name not in step.part.names)
        ]
        if not holders:
            continue
        holder = holders[-1]
        if holder.part:
            lines = analyse(holder.source).keep(lambda line, name=name: name in line.binds)  # type: ignore[misc]
            holder = Step("code", lines, number=holder.number, hidden=True)
        else:
            steps.remove(holder)
        steps.insert(steps.index(answer) + 1, holder)
        answer.blank = False
        notes += [f"`{name}` was taken from cell {holder.number}.", *_gather_needs(holder, steps)]
    return notes


def _gather_needs(answer: Step, steps: list[Step]) -> list[str]:
    """Sees that whatever an answer reads has run before it, though it be an illustration or a later cell."""
    binders = defaultdict(list)
    for step in steps:
        for name in step.binds:
            binders[name].append(step)
    notes, pending, seen = [], [answer], {answer}
    while pending:
        step = pending.pop()
        places = {other: place for place, other in enumerate(steps)}
        for name in sorted(step.reads & binders.keys()):
            candidates = sorted(binders.pop(name), key=places.__getitem__)
            earlier = [other for other in candidates if places[other] < places[step]]
            later = [other for other in candidates if other.part is None]
            running = [other for other in earlier if not other.skip]
            source = (running or earlier)[-1] if earlier else later[0] if later else None
            if source is None or source in seen or (source.part and not source.skip):
                continue
            if not earlier:
                steps.insert(steps.index(step), steps.pop(steps.index(source)))
                notes.append(f"Cell {source.number} was run earlier, because an answer needs its `{name}`.")
            source.skip = False
            seen.add(source)
            pending.append(source)
    return notes


def _skip_dependants(steps: list[Step]) -> None:
    """Skips the student's own cells that carry on from a skipped illustration."""
    bound: set[str] = set()
    unavailable: set[str] = set()
    needed = frozenset().union(
        *(step.reads | step.part.names for step in steps if step.part and step.role is Role.ANSWER)
    )
    for step in steps:
        if step.part is None and step.reads & unavailable and not step.binds & needed:
            step.skip = True
        if step.skip:
            unavailable |= step.binds - bound
        else:
            bound |= step.binds
            unavailable -= step.binds


def _notes(match: Match) -> Iterator[str]:
    anchored = {part for _, part in match.anchors()}
    lost_marks = not any(cell.grade_id for cell in match.cells)
    if lost_marks and any(part.grade_id for part in match.parts):
        yield "The cells had lost their nbgrader metadata, and were recognised by their content."
    restored: dict[str, list[str]] = {"deleted": [], "changed": [], "moved": []}
    for index, part in enumerate(match.parts):
        cell, label = match.cell_of.get(index), f"`{part.grade_id or part.id}`"
        claims = match.labelled.get(index, [])
        if len(claims) > 1 and part.grade_id:
            yield f"The cell {label} appears {len(claims)} times" + (
                f"; cell {cell + 1} counts." if part.role is Role.ANSWER and cell is not None else "."
            )
        if part.role is Role.ANSWER:
            if cell is not None and cell not in claims and (index in match.stubs or not lost_marks):
                yield f"The answer for {label} was found in cell {cell + 1}."
            elif cell is not None and match.cells[cell].kind != part.kind:
                yield f"The answer cell {label} was turned back into {part.kind}."
            elif cell is not None and index not in anchored:
                restored["moved"].append(label)
        elif part.kind == "code" or part.locked:
            if cell is None:
                restored["deleted"].append(label)
            elif (match.cells[cell].kind == "code") != (part.kind == "code") or (
                part.locked and match.texts[cell] != match.released[index]
            ):
                restored["changed"].append(label)
            elif index not in anchored:
                restored["moved"].append(label)
    for what, labels in restored.items():
        if labels:
            yield f"Put back as released, having been {what}: {', '.join(labels)}."
