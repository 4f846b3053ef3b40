"""Tells the student and the instructor how a notebook differs from the released one."""

from collections.abc import Iterator

from autograder.notebook.lesson import Role
from autograder.notebook.match import Match


def repair_notes(match: Match) -> Iterator[str]:
    anchored = set(match.anchors().values())
    lost_metadata = not any(cell.grade_id for cell in match.cells)
    if lost_metadata and any(released.grade_id for released in match.lesson.cells):
        yield "The cells had lost their nbgrader metadata, and were recognised by their content."

    restored: dict[str, list[str]] = {"deleted": [], "changed": [], "moved": []}
    for slot, released in enumerate(match.lesson.cells):
        cell, label = match.cell_of.get(slot), released.label
        is_answer = released.role is Role.ANSWER
        claims = match.claims.get(slot, [])
        if len(claims) > 1 and released.grade_id:
            if is_answer and cell is not None:
                yield f"The cell {label} appears {len(claims)} times; cell {cell + 1} counts."
            else:
                yield f"The cell {label} appears {len(claims)} times."

        if is_answer and cell is not None:
            if cell not in claims and (slot in match.stubs or not lost_metadata):
                yield f"The answer for {label} was found in cell {cell + 1}."
            elif match.cells[cell].kind != released.kind:
                yield f"The answer cell {label} was turned back into {released.kind}."
            elif slot not in anchored:
                restored["moved"].append(label)
        elif is_answer or not match.released_texts[slot]:
            continue
        elif released.kind == "code" or released.is_locked:
            if cell is None:
                restored["deleted"].append(label)
            elif _was_changed(match, cell, slot):
                restored["changed"].append(label)
            elif slot not in anchored:
                restored["moved"].append(label)

    for what, labels in restored.items():
        if labels:
            yield f"Put back as released, having been {what}: {', '.join(labels)}."


def _was_changed(match: Match, cell: int, slot: int) -> bool:
    released = match.lesson.cells[slot]
    if (match.cells[cell].kind == "code") != (released.kind == "code"):
        return True
    return released.is_locked and not match.is_unchanged(cell, slot)
