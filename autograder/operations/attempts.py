"""Lists a student's attempts, chooses the one that counts, and undoes a collect."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autograder import archives
from autograder.course import people, register, times
from autograder.course.deadlines import Deadlines
from autograder.course.outputs import Outputs
from autograder.course.shelf import Kept, Shelf
from autograder.course.store import Store
from autograder.disk import holds
from autograder.errors import Refusal
from autograder.notebook.submission import SECRET, TIMESTAMP
from autograder.operations.publish import publish
from autograder.operations.turn import working_on
from autograder.settings import Course


@dataclass(frozen=True)
class Listed:
    kept: Kept
    time: str
    files: list[str]


@contextlib.contextmanager
def _changing(store: Store) -> Iterator[register.Register]:
    kept = register.load(store.course, store.name)
    if kept.arriving:
        raise Refusal(f"A collect of {store.name} was cut short. Collect again first.")
    try:
        yield kept
    finally:
        register.save(store.course, store.name, kept)


def _listed(kept: Kept, deadlines: Deadlines) -> Listed:
    time = kept.receipt.stamp or kept.receipt.clock if kept.receipt else ""
    with contextlib.suppress(ValueError):
        time = times.show(times.read(time, deadlines.zone), deadlines.zone)
    files = [entry.path for entry in archives.walk(kept.folder)]
    return Listed(kept, time, sorted(set(files) - {TIMESTAMP, SECRET}))


def attempts(course: Course, name: str, typed: str, use: str | None = None) -> list[Listed]:
    """With `use`, a number or "none", it first makes that attempt the one that counts."""
    with working_on(course, name) as (store, outputs):
        student = people.student_called(store.book, typed)
        if use is not None:
            with _changing(store) as kept:
                _choose(Shelf(course, name, student, kept), use)
            publish(store, outputs)
        deadlines = Deadlines(store.book, name)
        shelf = Shelf(course, name, student, deadlines.register)
        return [_listed(item, deadlines) for item in shelf.attempts()]


def _choose(shelf: Shelf, use: str) -> None:
    by_number = {str(item.number): item for item in shelf.attempts()}
    if use.lower() == "none":
        shelf.withdraw()
    elif use in by_number:
        shelf.restore(by_number[use])
    else:
        choices = ", ".join([*by_number, "none"])
        raise Refusal(f"{shelf.student} has no attempt {use}. Choose from: {choices}.")
    shelf.register.last_collect.pop(shelf.student, None)
    shelf.register.chosen = sorted({*shelf.register.chosen, shelf.student})


def _put_back(shelf: Shelf, before: register.Before, outputs: Outputs) -> None:
    if before.receipt and (now := shelf.receipt):
        path = shelf.folder / TIMESTAMP
        if holds(path, now.stamp.encode()):  # Or else the instructor has written it.
            path.unlink()
        if before.receipt.stamp and not path.exists():
            outputs.write(path, before.receipt.stamp.encode(), is_ours=True)
        whose = replace(before.receipt, guessed=now.guessed, made_up=now.made_up, person=now.person)
        shelf.register.receipts[shelf.student] = whose
    elif earlier := [item for item in shelf.attempts() if item.number == before.number]:
        shelf.restore(earlier[0])
    else:
        shelf.withdraw()


def undo_collect(course: Course, name: str) -> list[str]:
    """Puts back what counted before the last collect that changed anything. Returns for whom."""
    with working_on(course, name) as (store, outputs):
        made_up = people.provisional(course)
        with _changing(store) as kept:
            students = sorted(kept.last_collect)
            if not students:
                raise Refusal(f"There is no collect of {name} whose changes are left to undo.")
            for student in students:
                _put_back(
                    Shelf(course, name, student, kept), kept.last_collect.pop(student), outputs
                )
        publish(store, outputs)
        # Those who came only with that download are no part of the class.
        for student in people.forget(store.book, made_up.intersection(students)):
            outputs.set_aside(course.submitted(student))
        publish(store, outputs)
        return students
