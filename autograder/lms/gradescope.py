"""What runs in Gradescope's container: grades one submission, and writes results.json.

It imports nothing that needs nbgrader, which is not installed there.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from autograder.assignment.model import Assignment
from autograder.compare.status import Status
from autograder.course.gradebook import Student
from autograder.course.grades import Grade, with_result
from autograder.course.submissions import Submission
from autograder.disk import write
from autograder.engine.grade import grade, result_of_error
from autograder.engine.job import Job
from autograder.engine.result import Mark, Result
from autograder.errors import GraderFault, Ungradable
from autograder.limits import Limits
from autograder.notebook.lesson import Role
from autograder.notebook.submission import read_submission
from autograder.render.markup import plain
from autograder.render.wording import number
from autograder.sandbox import launch
from autograder.sandbox.confine import Mode

# Inside the zip.
BUNDLE, SOURCE, SOLUTION = "assignment.json", "assignment", "solution"
AS_TEXT = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
UNFINISHED = Result(Status.GRADER_FAULT, "The grader was stopped, perhaps for lack of memory.")


class Bundle(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A loaded assignment, in a form that does not depend on the machine that made it."""

    assignment: Assignment
    limits: Limits


def _test_points(assignment: Assignment) -> dict[tuple[str, str], float]:
    points = {}
    for lesson in assignment.lessons:
        for cell in lesson.with_role(Role.TEST):
            points[lesson.name, cell.grade_id] = cell.points or 0.0
    return points


def automatic_points(assignment: Assignment) -> float:
    """What the autograder can award. A person marks the rest, in Gradescope's own questions."""
    return sum(_test_points(assignment).values())


def _automatic_grade(assignment: Assignment, result: Result) -> Grade:
    tests = _test_points(assignment)
    automatic = replace(result, marks=tuple(mark for mark in result.marks if mark.key in tests))
    ungraded = Grade(Student(""), Status.NOT_GRADED, automatic_points(assignment))
    return with_result(ungraded, automatic, Submission(), policy=None)


def _test(assignment: Assignment, mark: Mark) -> dict[str, Any]:
    name = f"{mark.notebook}: {mark.title}" if len(assignment.lessons) > 1 else mark.title
    text = str(mark.verdict).strip() or f"{mark.verdict.status.capitalize()}."
    if mark.hold:
        text = "The grader could not settle this, so it awaits your instructor's mark."
    test = {"name": plain(name).replace("`", ""), "max_score": mark.points, "output": plain(text)}
    if mark.score is not None:
        test["score"] = mark.score
        test["status"] = "passed" if mark.status is Status.PASSED else "failed"
    return test


def without_a_mark(result: Result) -> dict[str, Any]:
    """Gradescope's format has no word for "no mark". It does allow no tests, and then no score."""
    lines = ["This has not been graded yet, which is not a zero.", "Please tell your instructor."]
    if result.status is Status.UNGRADABLE:
        lines = ["This could not be graded, which is not a zero.", plain(result.cause)]
        lines.append("Hand in the notebook again, or ask your instructor.")
    extra = {"status": result.status}
    return {"output": "\n".join(lines), "tests": [], "extra_data": extra, **AS_TEXT}


def results(assignment: Assignment, result: Result) -> dict[str, Any]:
    """A result in Gradescope's format."""
    found = _automatic_grade(assignment, result)
    if not found.is_marked:
        return without_a_mark(result)
    score = f"{number(found.so_far)} of {number(found.maximum)}"
    lines = [f"{assignment.name}: {score} points from the automatic checks."]
    awaiting = sum(mark.points for mark in found.marks if mark.score is None)
    if by_hand := round(assignment.points - found.maximum + awaiting, 6):
        lines.append(f"Points that your instructor marks: {number(by_hand)}.")
    if found.notes:
        lines += ["", "Notes from the grader:"]
        for notes in found.notes.values():
            lines += [f"- {note}" for note in notes]
    return {
        "score": round(found.so_far, 6),
        "output": plain("\n".join(lines)),
        "tests": [_test(assignment, mark) for mark in found.marks],
        "extra_data": {"status": found.status},
        **AS_TEXT,
    }


def _grade(source: Path, folder: Path) -> tuple[Assignment, Result]:
    bundle = Bundle.model_validate_json((source / BUNDLE).read_bytes())
    job = Job(replace(bundle.assignment, folder=source / SOURCE), bundle.limits, Mode.OTHER_USER)
    try:
        files = read_submission(folder, job.limits)
    except (Ungradable, GraderFault) as error:
        return job.assignment, result_of_error(error)
    launch.warm_up(job.assignment.imports)
    return job.assignment, grade(job, files)


def grade_submission(root: Path) -> None:
    path = root / "results" / "results.json"
    write(path, json.dumps(without_a_mark(UNFINISHED)))  # This stands if the container is killed.
    assignment, result = _grade(root / "source", root / "submission")
    found = results(assignment, result)
    write(path, json.dumps(found, indent=1))
    print(result.cause or found["output"])  # Only instructors see it.
    for mark in result.marks:
        if mark.hold:
            print(f"Mark {mark.grade_id} by hand. {plain(mark.hold.cause)}")


def prove_solution(root: Path) -> None:
    assignment, result = _grade(root / "source", root / "source" / SOLUTION)
    found = _automatic_grade(assignment, result)
    if not found.is_marked:
        sys.exit(f"set16: the solution cannot be graded here. {result.cause}")
    for mark in found.marks:
        if mark.status is not Status.PASSED:
            sys.exit(
                f"set16: the solution does not pass {mark.title!r} here. {mark.verdict.detail}"
            )
    print(f"The solution gets all {number(found.maximum)} points of the automatic checks.")


if __name__ == "__main__":
    if "--solution" in sys.argv[2:]:
        prove_solution(Path(sys.argv[1]))
    else:
        grade_submission(Path(sys.argv[1]))
