"""Synthetic submissions, made from an assignment's solution, mistakes and other right answers."""

import json
import random
from collections.abc import Mapping

from autograder.course import Course, write
from autograder.marking import checks
from autograder.notebooks.lesson import Assignment, Lesson, Role
from autograder.notebooks.reference import unmarked


def solution(lesson: Lesson) -> dict[str, str]:
    """The author's answers, by grade id."""
    return {part.grade_id: unmarked(part.solution) for part in lesson.parts if part.role is Role.ANSWER}


def filled_in(notebook: bytes, answers: Mapping[str, str], worked: bytes | None = None) -> bytes:
    """A released notebook with these answers typed in, and with the `worked` notebook's pictures as if it had run."""
    tree = json.loads(notebook)
    saved = {cell["id"]: cell.get("outputs", []) for cell in json.loads(worked)["cells"]} if worked else {}
    for cell in tree["cells"]:
        cell["source"] = answers.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
        if "illustration" in cell["metadata"].get("tags", ()):
            cell["outputs"] = saved.get(cell["id"], [])
    return json.dumps(tree, indent=1).encode()


def answers(assignment: Assignment, rng: random.Random, slip_rate: float) -> dict[str, str]:
    """One student's answers: right in one of the known ways, or with one of the known mistakes."""
    loaded = checks.load(assignment)
    chosen = solution(loaded.lesson)
    for exercise in loaded.exercises.values():
        slips = rng.random() < slip_rate
        variants = [variant for variant in exercise.variants if (variant.hint is not None) == slips]
        # Real classes share a few favourite mistakes.
        weights = [1 / rank for rank in range(1, len(variants) + 1)]
        if variants and (slips or rng.random() < 0.5):
            cell = loaded.answer_cell(exercise).grade_id
            chosen[cell] = f"{loaded.source(exercise, rng.choices(variants, weights)[0])}"
    return chosen


def write_class(course: Course, assignment: Assignment, size: int) -> None:
    """Submissions by sample-01, sample-02 and so on: 3 in 10 right, 6 partly right and 1 blank."""
    file = f"{assignment.name}.ipynb"
    released = (course.release(assignment.name) / file).read_bytes()
    worked = (course.solutions(assignment.name) / file).read_bytes()
    for number in range(1, size + 1):
        student = f"sample-{number:0{max(2, len(str(size)))}}"
        rng = random.Random(f"{assignment.name} {number}")
        if number % 10 == 0:
            notebook = released
        else:
            chosen = answers(assignment, rng, 0 if number % 3 == 1 else 0.35)
            first = next(iter(chosen))
            notebook = filled_in(released, {**chosen, first: f"{chosen[first]}\n# {student}"}, worked)
        write(course.submitted(student, assignment.name) / file, notebook)
