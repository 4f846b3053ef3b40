"""Formgrader's pages and requests: names stay text, refusals are one line, marks are stored."""

import contextlib
import html
import json
import re
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2.utils import htmlsafe_json_dumps
from nbgrader.api import MissingEntry
from nbgrader.apps import api as nbgrader_api
from nbgrader.converters import NbGraderException
from nbgrader.exchange import ExchangeError
from nbgrader.server_extensions.formgrader import apihandlers, handlers
from nbgrader.server_extensions.formgrader.base import BaseHandler
from tornado import web

from autograder.course.gradebook import refuse_if_unusable
from autograder.course.grades import Grade
from autograder.course.store import open_store
from autograder.errors import STOPPING_ERRORS, Refusal, in_one_line
from autograder.jupyter.door import course_of, is_enabled
from autograder.jupyter.lists import words_for
from autograder.operations import mark
from autograder.operations.due import due
from autograder.render.wording import number
from autograder.settings import Course

# Formgrader's templates escape nothing, and `nbgrader submit --student` lets a student pick an id.
STUDENTS_TEXT = ("student", "first_name", "last_name", "notebook_path", "filename")
WORK_HEADER = "X-Set16-Work"  # the digest of the work that a marking page shows


def _course(handler: Any) -> Course | None:
    """None if the course on show is not Set 16's."""
    server = handler.settings["nbgrader_formgrader"]
    return course_of(server) if is_enabled(server) else None


def _escaped(values: dict[str, Any]) -> dict[str, Any]:
    escaped = dict(values)
    for key in STUDENTS_TEXT:
        if values.get(key):
            escaped[key] = html.escape(values[key])
    return escaped


def _script(marking: dict[str, Any] | None) -> str:
    code = resources.files("autograder.jupyter").joinpath("formgrader.js").read_text("utf-8")
    return f"<script>const set16Marking = {htmlsafe_json_dumps(marking)};\n{code}</script>"


def _summary(grade: Grade) -> dict[str, Any]:
    """The marking page gives each review a line of its own, so the note leaves them out."""
    score = f"{number(grade.so_far)} / {number(grade.maximum)}"
    return {**words_for(replace(grade, reviews=())), "score": score}


def _marking(course: Course, name: str, notebook: str, student: str) -> dict[str, Any]:
    """What the marking page says above the notebook."""
    with open_store(course, name) as store:
        (grade,) = store.grades(student)
        submission = store.submissions(student)[student]
    reviews = [vars(review) for review in grade.reviews if review.notebook == notebook]
    return {
        **_summary(grade),
        "reviews": reviews,
        "is_flagged": submission.notebooks[notebook].is_flagged,
        "work": {WORK_HEADER: ascii(submission.stored.conditions.work)},
    }


class _MarkingPage:
    """In the place of the exporter that makes it."""

    def __init__(self, handler: BaseHandler) -> None:
        self.handler = handler

    def from_filename(self, filename: str, resources: dict[str, Any]) -> tuple[str, Any]:
        stock = self.handler.settings["nbgrader_exporter"]
        page, made = stock.from_filename(filename, resources=_escaped(resources))
        if course := _course(self.handler):
            about = [resources[key] for key in ("assignment_id", "notebook_id", "student")]
            page += _script(_marking(course, *about))
        return page, made


def _install_gradebook() -> None:
    """Formgrader keeps its first gradebook open, even for another course or a restored file."""
    stock = BaseHandler.gradebook.fget

    def gradebook(handler: Any) -> Any:
        path, settings = Path(handler.db_url.removeprefix("sqlite:///")), handler.settings
        file = (handler.db_url, path.is_file() and path.stat().st_ino)
        if settings.get("set16_gradebook_file") != file:
            if course := _course(handler):
                refuse_if_unusable(course)
            if settings["nbgrader_gradebook"]:
                settings["nbgrader_gradebook"].close()
            settings.update(nbgrader_gradebook=None, set16_gradebook_file=file)
        return stock(handler)

    BaseHandler.gradebook = property(gradebook)


def _install_marking_page() -> None:
    stock = handlers.SubmissionHandler.get

    @web.authenticated
    def get(handler: Any, notebook_id: str) -> None:
        if course := _course(handler):
            with contextlib.suppress(MissingEntry):  # Formgrader has a page for that.
                row = handler.gradebook.find_submission_notebook_by_id(notebook_id)
                mark.require_graded_notebook(course, row.assignment.name, row.student.id, row.name)
        stock(handler, notebook_id)

    handlers.SubmissionHandler.get = get
    BaseHandler.exporter = property(_MarkingPage)


def _install_pages() -> None:
    stock_render, stock_write_error = BaseHandler.render, BaseHandler.write_error

    def render(handler: Any, name: str, **values: Any) -> str:
        if "student_id" in values:
            # It lands in HTML, in a link, and in a script's string that becomes a link.
            unsafe = re.compile(r"[^\w .@+,'()-]")
            values["student_id"] = unsafe.sub(
                lambda found: quote(found[0], ""), values["student_id"]
            )
        if "resources" in values:
            values["resources"] = _escaped(values["resources"])
        page = stock_render(handler, name, **values)
        if is_enabled(handler.settings["nbgrader_formgrader"]):
            page += _script(None)
        return page

    def write_error(handler: Any, status_code: int, **details: Any) -> None:
        _, error, _ = details.get("exc_info", (None, None, None))
        if not isinstance(error, STOPPING_ERRORS):
            return stock_write_error(handler, status_code, **details)
        handler.set_status(409)
        handler.set_header("Content-Type", "text/plain; charset=utf-8")
        handler.finish(in_one_line(error))

    BaseHandler.render = render
    BaseHandler.write_error = write_error


def _install_saving(handler_class: Any, finder: str) -> None:
    stock = handler_class.put

    @web.authenticated
    def put(handler: Any, row_id: str) -> None:
        course = _course(handler)
        if course is None:
            return stock(handler, row_id)
        try:
            row = getattr(handler.gradebook, finder)(row_id)
        except MissingEntry:
            raise Refusal("Not saved: this work has been withdrawn or replaced.") from None
        name, student = row.assignment.name, row.student.id
        with open_store(course, name) as store:
            work = ascii(store.submissions(student)[student].stored.conditions.work)
        if handler.request.headers.get(WORK_HEADER, work) != work:
            raise Refusal("Not saved: a newer attempt has been graded since this page was opened.")
        handler.gradebook.db.expire_all()  # The server's session may hold rows from before a run.
        stock(handler, row_id)
        grade = mark.confirm(course, name, student, row_id)
        handler.gradebook.db.expire_all()
        handler.clear()
        handler.write(json.dumps({**row.to_dict(), "set16": _summary(grade)}))

    handler_class.put = put


def _install_due_date() -> None:
    stock = apihandlers.AssignmentHandler.put

    @web.authenticated
    def put(handler: Any, name: str) -> None:
        if course := _course(handler):
            form = handler.get_json_body()
            when = "none"
            if form.get("duedate_notimezone"):
                when = f"{form['duedate_notimezone']} {form.get('duedate_timezone') or ''}"
            time = due(course, name.strip(), when.strip()).deadlines.due
            in_utc = {"duedate_notimezone": time.isoformat() if time else None}
            handler.request.body = json.dumps(in_utc).encode()
        stock(handler, name)

    apihandlers.AssignmentHandler.put = put


def _install_plain_refusals() -> None:
    stock = nbgrader_api.capture_log

    def capture_log(step: Any, *arguments: Any) -> dict[str, Any]:
        start, refusals = step.start, []

        def start_and_note() -> None:
            try:
                start()
            except (NbGraderException, ExchangeError) as refusal:
                refusals.append(str(refusal))
                raise

        if is_enabled(step):
            step.start = start_and_note
        result = stock(step, *arguments)
        if refusals:
            result["error"] = refusals[0]  # in the place of a traceback
        return result

    nbgrader_api.capture_log = capture_log


def install() -> None:
    _install_gradebook()
    _install_pages()
    _install_marking_page()
    _install_saving(apihandlers.GradeHandler, "find_grade_by_id")
    _install_saving(apihandlers.CommentHandler, "find_comment_by_id")
    _install_due_date()
    _install_plain_refusals()
