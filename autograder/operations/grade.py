"""Grades whatever has changed among the submissions. It is the one writer of results."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from autograder.compare.status import Status
from autograder.course import freshness
from autograder.course.freshness import Conditions
from autograder.course.gradebook import Gradebook
from autograder.course.grades import Grade
from autograder.course.lock import locked
from autograder.course.outputs import Outputs
from autograder.course.store import Change, Store, Update
from autograder.course.submissions import StoredResult, Submission
from autograder.disk import Files, checksum
from autograder.engine.grade import result_of_error
from autograder.engine.job import Job
from autograder.engine.pool import Mapper
from autograder.engine.result import Result
from autograder.errors import GraderFault, Refusal
from autograder.operations import autograded
from autograder.operations.build import build_in
from autograder.operations.publish import publish
from autograder.operations.turn import Progress, no_progress
from autograder.sandbox.confine import Mode
from autograder.sandbox.reach import reach_of
from autograder.settings import Course

COMMIT_SECONDS = 0.5  # between commits, each of which waits for the disk


def _stop(refusal: Refusal) -> None:
    raise refusal


@dataclass(frozen=True)
class Options:
    mode: Mode
    mapper: Mapper
    force: bool = False
    dry_run: bool = False
    wanted: Callable[[str], bool] = bool  # of a student's id
    progress: Progress = no_progress
    refused: Callable[[Refusal], None] = _stop  # hears of an assignment that cannot be built


@dataclass
class Batch:
    """What came of grading one assignment."""

    name: str
    students: list[str]  # whose work was looked at
    ran: int = 0
    faults: int = 0
    grades: list[Grade] = field(default_factory=list)  # of the whole class
    changes: list[Change] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    student: str
    old: StoredResult
    conditions: Conditions
    reasons: tuple[str, ...]


def grade(course: Course, names: Sequence[str], options: Options) -> list[Batch]:
    """A batch for each assignment that has work."""
    with contextlib.ExitStack() as stack:
        if not options.dry_run:
            stack.enter_context(locked(course))
        book = stack.enter_context(Gradebook(course, options.dry_run))
        outputs = stack.enter_context(Outputs(course))
        done = []
        for name in names:
            students = list(filter(options.wanted, course.students(name)))
            if students:
                store = Store(book, name)
                try:
                    store.refuse_if_renamed()
                    grader = _Grader(store, outputs, options, students)
                except Refusal as refusal:
                    options.refused(refusal)
                else:
                    done.append((store, grader.run()))
            elif course.report(name).exists():
                publish(Store(book, name), outputs)
        # Only now, so that a run which is cut short leaves its changes for the next to list.
        for store, batch in done:
            batch.changes = store.changes({item.student.id: item for item in batch.grades})
        for store, _ in done:
            store.forget_changes()
        return [batch for _, batch in done]


class _Grader:
    def __init__(self, store: Store, outputs: Outputs, options: Options, students: list[str]):
        self.store = store
        self.outputs = outputs
        self.options = options
        self.batch = Batch(store.name, students)
        assignment, course = build_in(store, outputs).assignment, store.course
        self.job = Job(assignment, course.limits, options.mode, reach_of(course))
        self._updates: list[Update] = []
        self._committed = time.monotonic()

    def run(self) -> Batch:
        batch, options = self.batch, self.options
        with options.progress(f"Grading {batch.name}", len(batch.students)) as advance:
            try:
                with contextlib.closing(options.mapper(self.job, self._tasks(advance))) as results:
                    for task, result in results:
                        self._take(task, result)
                        advance()
            finally:
                self._commit()
        batch.grades = publish(self.store, self.outputs)
        return batch

    def _tasks(self, advance: Callable[[], object]) -> Iterator[tuple[_Task, Files]]:
        store, submissions = self.store, self.store.submissions()
        for student in self.batch.students:
            work, files = freshness.read_work(store.course, student, store.name)
            now = replace(store.conditions(student, work), mode=self.options.mode)
            reasons = self._reasons_to_run(student, submissions[student], now)
            task = _Task(student, submissions[student].stored, now, tuple(reasons))
            if not task.reasons:
                advance()
            elif isinstance(files, Exception):
                self._take(task, result_of_error(files))
                advance()
            else:
                yield task, files

    def _reasons_to_run(self, student: str, submission: Submission, now: Conditions) -> list[str]:
        old = submission.stored
        if old.result is None:
            return ["it had not been graded"]
        reasons = freshness.why_stale(old.result, old.conditions, now)
        reasons += freshness.grader_changed(old.result, old.conditions, now)
        if reasons:
            return reasons
        if self.options.force:
            return ["you asked for a new run"]
        if old.fault:
            return ["it ran again after a fault of the grader"]
        if submission.is_held():
            return ["it ran again after being held"]
        if not autograded.is_intact(self.store, student, old):
            return ["it ran again to replace its files in autograded/"]
        return []

    def _take(self, task: _Task, result: Result) -> None:
        """The files are written first. A run that is killed then leaves work for the next."""
        result, files = self._no_worse(task, result), {}
        if result.status is not Status.GRADER_FAULT and not self.options.dry_run:
            try:
                files = autograded.render(self.job.assignment, result)
            except Exception as error:
                result = result_of_error(error)

        if result.status is Status.GRADER_FAULT:
            stored = replace(task.old, fault=result.cause)
            self.batch.faults += 1
        else:
            if files:
                autograded.write(self.store, self.outputs, task.student, files, task.old)
            libraries = freshness.installed(result.failed_imports)
            checksums = {name: checksum(content) for name, content in files.items()}
            stored = StoredResult(result, replace(task.conditions, libraries=libraries), checksums)
        self.batch.ran += 1
        self._updates.append(Update(task.student, stored, task.reasons))
        if time.monotonic() - self._committed > COMMIT_SECONDS:
            self._commit()

    def _no_worse(self, task: _Task, new: Result) -> Result:
        """The same work, under the same checks, keeps each mark, whatever has been upgraded."""
        old, then, now = task.old.result, task.old.conditions, task.conditions
        if self.options.force or old is None or old.status is not Status.GRADED:
            return new
        if then.mode != now.mode or freshness.facts_changed(then, now):
            return new
        stands = not freshness.why_stale(old, then, now)
        if new.status is Status.UNGRADABLE and stands:
            return result_of_error(GraderFault(f"it graded this work before. {new.cause}"))
        earlier, marks = {mark.key: mark for mark in old.marks}, []
        for mark in new.marks:
            before = earlier.get(mark.key, mark)
            gain = (mark.auto or 0) - (before.auto or 0)
            is_newly_held = stands and mark.hold and not before.hold
            marks.append(before if gain < 0 or (is_newly_held and not gain) else mark)
        return replace(new, marks=tuple(marks))

    def _commit(self) -> None:
        updates, self._updates = self._updates, []
        self.store.save(updates)
        self._committed = time.monotonic()
