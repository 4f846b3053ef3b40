"""Grades whatever has changed among an assignment's submissions."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from autograder.batch import pool
from autograder.batch.job import Graded, Job, grade
from autograder.batch.writer import Writer
from autograder.course import Course
from autograder.errors import Ungradable
from autograder.marking import checks
from autograder.marking.result import Outcome, Result
from autograder.notebooks.files import Files, digest, printable, read_folder
from autograder.records import results
from autograder.records.gradebook import Gradebook
from autograder.records.standing import Standing, standings
from autograder.sandbox import launch

Mapper = Callable[[Job, Iterable[tuple[str, Files]]], Iterator[tuple[str, Graded]]]


@dataclass(frozen=True)
class Batch:
    standings: list[Standing]
    ran: int
    faults: int
    warnings: list[str]


def on_this_machine(jobs: int | None = None) -> Mapper:
    def mapper(job: Job, submissions: Iterable[tuple[str, Files]]) -> Iterator[tuple[str, Graded]]:
        remaining = iter(submissions)
        if first := list(itertools.islice(remaining, jobs or pool.cores())):
            launch.warm_up(job.assignment.imports)
            if job.assignment.checks is not None:
                checks.load(job.assignment)
            yield from pool.map_locally(functools.partial(grade, job), itertools.chain(first, remaining), len(first))

    return mapper


def grade_class(
    course: Course,
    job: Job,
    students: Sequence[str],
    mapper: Mapper,
    force: bool = False,
    advance: Callable[[], object] = lambda: None,
) -> Batch:
    """Updates autograded/ and the gradebook. The caller holds the course's lock."""
    name = job.assignment.name
    with Gradebook(course) as book:
        writer = Writer(course, book, job.assignment)

        def changed() -> Iterator[tuple[str, Files]]:
            for student in students:
                try:
                    files = read_folder(course.submitted(student, name), job.limits)
                except Ungradable as error:
                    writer.add(student, Graded(Result(Outcome.UNGRADABLE, job.basis(str(error)), str(error))))
                    advance()
                    continue
                stored = results.load(course, student, name)
                if force or not (stored and _stands(course, job, student, stored, files)):
                    yield student, files
                else:
                    writer.keep(student, stored)
                    advance()

        ran = faults = 0
        try:
            with contextlib.closing(mapper(job, changed())) as finished:  # type: ignore[type-var]
                for student, graded in finished:
                    writer.add(student, graded)
                    ran, faults = ran + 1, faults + (graded.result.outcome is Outcome.GRADER_FAULT)
                    advance()
        finally:
            writer.commit()
        found = standings(course, book, job.assignment, just_graded=list(students) == course.students(name))
        writer.settle_penalties(found)
    return Batch(found, ran, faults, [printable(warning) for warning in dict.fromkeys(writer.warnings)])


def _stands(course: Course, job: Job, student: str, stored: Result, files: Files) -> bool:
    folder = course.autograded(student, job.assignment.name)
    complete = all((folder / f"{sheet.name}.ipynb").exists() for sheet in stored.sheets)
    return complete and stored.outcome is not Outcome.GRADER_FAULT and stored.basis == job.basis(digest(files))
