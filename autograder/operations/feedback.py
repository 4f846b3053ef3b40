"""Returns feedback. Each page is made afresh as it goes, and only with a final mark or a cause."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder import archives
from autograder.compare.status import Status
from autograder.course import register
from autograder.course.grades import Grade
from autograder.course.outputs import Outputs
from autograder.course.store import Store
from autograder.disk import printable
from autograder.errors import Refusal
from autograder.lms import exchange, replies
from autograder.notebook.submission import SECRET, TIMESTAMP
from autograder.operations import autograded
from autograder.operations.publish import publish, render_pages
from autograder.operations.turn import check_output, working_on
from autograder.settings import Course

FILES_GONE = "Its files in autograded/ are gone: run `set16 grade`."


@dataclass
class Feedback:
    ready: list[Grade] = field(default_factory=list)
    held_back: list[Grade] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    platform: str = ""  # that takes the zip

    @property
    def unsent(self) -> list[str]:
        """Those who are ready, and handed in another way."""
        return sorted({grade.student.id for grade in self.ready}.difference(self.sent))


def _sort_out(store: Store, outputs: Outputs, wanted: Callable[[str], bool]) -> Feedback:
    feedback, grades, submissions = Feedback(), publish(store, outputs), store.submissions()
    for grade in grades:
        student = grade.student.id
        if grade.status is Status.MISSING or not wanted(student):
            continue
        if not grade.may_go_out:
            feedback.held_back.append(grade)
        elif autograded.read_bodies(store, student, submissions[student].stored) is None:
            feedback.held_back.append(replace(grade, cause=FILES_GONE))
        else:
            feedback.ready.append(grade)
    return feedback


def _require_ready(name: str, feedback: Feedback) -> None:
    if not feedback.ready:
        causes = [grade.cause for grade in feedback.held_back if grade.cause]
        advice = causes[0] if causes else "Collect, grade and give any manual marks first."
        raise Refusal(f"No feedback for {name} is ready to go. {advice}")


def _pages(store: Store, feedback: Feedback) -> Iterator[tuple[str, dict[str, bytes]]]:
    submissions, sent = store.submissions(), set(feedback.sent)
    for grade in feedback.ready:
        student = grade.student.id
        if student in sent:
            yield student, render_pages(store, grade, submissions[student].stored) or {}


def write_pages(course: Course, name: str, wanted: Callable[[str], bool] = bool) -> Feedback:
    """Brings feedback/ up to date, and sends nothing."""
    with working_on(course, name) as (store, outputs):
        return _sort_out(store, outputs, wanted)


def return_as_zip(course: Course, name: str, path: Path) -> Feedback:
    check_output(path, ".zip")
    with working_on(course, name) as (store, outputs):
        feedback = _sort_out(store, outputs, bool)
        _require_ready(name, feedback)
        receipts = register.load(course, name).receipts
        # A stray file would spoil a platform's upload.
        replying = [key for key in feedback.unsent if replies.can_reply(receipts.get(key))]
        feedback.platform = receipts[replying[-1]].platform if replying else ""
        feedback.sent = replying or feedback.unsent

        def files() -> Iterator[tuple[str, bytes]]:
            for student, pages in _pages(store, feedback):
                if replying:
                    yield from replies.reply(receipts[student], pages).items()
                else:
                    yield from replies.as_pages(f"{student}/", pages).items()

        with outputs.named_file(path) as draft:
            archives.write_zip(draft, files())
    return feedback


def _receipt(folder: Path, file: str) -> bytes:
    """One of nbgrader's small files beside a submission, if it is there and is plain text."""
    path = folder / file
    if not path.is_file() or path.is_symlink() or path.stat().st_size > 1000:
        return b""
    content = path.read_bytes()
    return content if content.isascii() else b""


def _exchange_files(store: Store, feedback: Feedback) -> Iterator[tuple[str, bytes]]:
    """A student finds a page by their notebook's name, and sees none unless all have one."""
    for student, pages in _pages(store, feedback):
        work, place = (
            store.course.submitted(student, store.name),
            f"feedback/{student}/{store.name}",
        )
        for file in (TIMESTAMP, SECRET):
            yield f"{place}/{file}", _receipt(work, file)
        theirs = {printable(path.stem) for path in work.glob("*.ipynb")}
        unclaimed = sorted(pages.keys() - theirs) or sorted(pages)
        for stem in sorted(theirs | pages.keys()):
            (nearest,) = difflib.get_close_matches(stem, unclaimed, n=1, cutoff=0)
            yield f"{place}/{stem}.html", pages.get(stem, pages[nearest])


def return_to_exchange(
    course: Course,
    name: str,
    wanted: Callable[[str], bool] = bool,
    send: exchange.Send | None = None,
) -> Feedback:
    with working_on(course, name) as (store, outputs):
        feedback = _sort_out(store, outputs, wanted)
        _require_ready(name, feedback)
        needs_secret = not exchange.is_plug_in(course, "release_feedback")
        for student in feedback.unsent:
            if _receipt(course.submitted(student, name), SECRET) or not needs_secret:
                feedback.sent.append(student)
        if not feedback.sent:
            raise Refusal(
                "None of this work came through the exchange. "
                f"Use: set16 feedback {name} --zip FILE"
            )
        if send is None:
            send = exchange.sender(exchange.transfer(course, name, "release_feedback"))
        send(_exchange_files(store, feedback))
    return feedback
