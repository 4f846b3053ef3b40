"""Takes over the marks that stock nbgrader gave, or that Set 16 stored in format 1.

Each becomes a stored result. It stands only where the files show that neither the work nor the
assignment has changed since.
"""

import contextlib
import json
import re
from dataclasses import fields, replace
from typing import Any

from autograder.assignment.outline import Outline
from autograder.assignment.source import RELEASE_SETTINGS, Source, points_given, read_notebook
from autograder.compare.diagnosis import Verdict
from autograder.compare.status import Status
from autograder.course import results
from autograder.course.deadlines import Deadlines, read_timestamp
from autograder.course.freshness import STOCK, UNREAD, Conditions, read_work
from autograder.course.gradebook import OF_ASSIGNMENT, Gradebook
from autograder.course.mirror import NO_RESPONSE
from autograder.course.outputs import file_checksum
from autograder.course.submissions import StoredResult, Submission, read_submissions
from autograder.disk import Files, digest, holds
from autograder.engine.answers import Answers
from autograder.engine.result import Mark, Result
from autograder.errors import Ungradable
from autograder.limits import Limits
from autograder.notebook.cells import Cell, read_cells
from autograder.notebook.code import trimmed
from autograder.notebook.lesson import Role, role_of
from autograder.settings import Course

RESULT_FILE = ".result.json"  # of format 1, in autograded/STUDENT/NAME/


def take_over(book: Gradebook, source: Source, outline: Outline) -> None:
    course, name = book.course, source.name
    students = _without_result(book, name)
    if not students:
        return
    fingerprint = _format_1_fingerprint(course, source)
    deadlines = Deadlines(book, name)
    book.bind_to_course()
    with book.transaction():
        submissions = read_submissions(book, name)
        for student in students & _without_result(book, name):  # Another run may have been first.
            submission = submissions[student]
            stored = _from_format_1(course, outline, student, fingerprint)
            _take_over_flags(book, submission, is_format_1=stored is not None)
            if stored is None:
                stored = _from_stock(course, source, outline, student, submission)
                stored = _with_its_penalty(deadlines, student, submission, stored)
            results.save_result(book, name, student, stored)


def _without_result(book: Gradebook, name: str) -> set[str]:
    """The students who were graded before, and have no stored result."""
    query = f"SELECT student_id FROM submitted_assignment WHERE {OF_ASSIGNMENT}"
    graded = {student for (student,) in book.rows(query, name)}
    query = "SELECT student_id FROM set16_result WHERE assignment = ?"
    done = {student for (student,) in book.rows(query, name)}
    for home in book.course.autograded().glob("*"):
        if home.name not in done and (home / name / RESULT_FILE).is_file():
            graded.add(home.name)
    return graded - done


def _take_over_flags(book: Gradebook, submission: Submission, is_format_1: bool) -> None:
    """A manual mark that still needs a manual grade is one whose answer may have changed.

    Format 1 then flagged the notebook too. That flag goes, unless it may also be for a comment.
    """
    commented = {notebook for (notebook, _), row in submission.comments.items() if row.given}
    for (notebook, _), row in submission.grades.items():
        if row.needs_manual_grade and row.manual is not None:
            results.open_review(book, row, results.OTHER_ANSWER)
            if is_format_1 and notebook not in commented:
                notebook_id = submission.notebooks[notebook].id
                book.put("submitted_notebook", {"id": notebook_id}, flagged=False)


# Format 1.


def _format_1_fingerprint(course: Course, source: Source) -> str:
    """The digest that format 1 had of the assignment as it is now, or "" if that cannot be told."""
    solutions = course.solutions(source.name)
    try:
        made = {
            file: (course.release(source.name) / file).read_bytes() for file in source.notebooks
        }
        stamp = json.loads((solutions / "stamps.json").read_bytes()).get("release")
    except (OSError, ValueError):
        return ""
    hidden = solutions / "hidden.json"
    if hidden.is_file() and hidden.read_bytes() != b"{}":
        made["hidden.json"] = hidden.read_bytes()

    settings = {"/": repr([dict(course.config[section]) for section in RELEASE_SETTINGS]).encode()}
    around = [course.setting("IncludeHeaderFooter", key, "") for key in ("header", "footer")]
    for file in ["autotests.yml", *around]:
        if (path := course.root / file).is_file():
            settings[f"/{path.name}"] = path.read_bytes()
    step = {"in": digest(source.files | settings).encode(), "out": digest(made).encode()}
    if stamp and stamp != digest(step):
        return ""

    parts = source.files | made
    parts["/checks"] = source.checks or b""
    parts["/editable"] = repr(sorted(source.editable)).encode()
    for file in source.notebooks:
        parts[f"/source/{file}"] = source.files[file]
    return digest(parts)


def _from_format_1(
    course: Course, outline: Outline, student: str, fingerprint: str
) -> StoredResult | None:
    folder = course.autograded(student, outline.name)
    try:
        text = (folder / RESULT_FILE).read_text(encoding="utf-8")
        old = json.loads(text)
        result = _format_1_result(old)
        work, engine = old["basis"]["work"], old["basis"]["engine"]
        _, mode, values = re.split(r" (?:dict_values\(\[)?", engine.removesuffix("])"), maxsplit=2)
        names = [limit.name for limit in fields(Limits)]
        limits = dict(zip(names, map(float, values.split(",")), strict=False))
        is_same = old["basis"]["assignment"] == fingerprint
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if result.status is Status.GRADER_FAULT:
        return StoredResult(fault=result.cause)

    files = {}
    for notebook in outline.notebooks:
        for file in (f"{notebook}.ipynb", f".{notebook}.page"):
            if result.status is Status.GRADED or (folder / file).exists():
                files[file] = file_checksum(folder / file)
    conditions = Conditions(
        work=work if re.fullmatch(r"[0-9a-f]{64}", work) else f"{UNREAD}{work}",
        assignment=outline.digests if is_same else {},
        limits=limits,
        mode=mode,
        libraries=dict.fromkeys(re.findall(r"No module named '(\w+)[^.\w]", text), ""),
    )
    return StoredResult(result, conditions, files)


def _format_1_result(old: dict[str, Any]) -> Result:
    marks, answers, notes = [], {}, {}
    for sheet in old["sheets"]:
        notebook = sheet["name"]
        answers[notebook], notes[notebook] = sheet["answers"], sheet["notes"]
        for mark in sheet["marks"]:
            verdict = Verdict(**{**mark["verdict"], "status": Status(mark["verdict"]["status"])})
            about = (notebook, mark["grade_id"], mark["title"], mark["points"])
            marks.append(Mark(*about, mark["score"], verdict, mark["behaviour"]))
    # It did not say whether a limit was hit.
    return Result(
        Status(old["outcome"]), old["cause"], tuple(marks), answers, notes, hit_limit=True
    )


# Stock nbgrader.


def _verdict(auto: float | None, points: float) -> Verdict:
    if auto is None:
        return Verdict(Status.AWAITING)
    if auto >= points:
        return Verdict(Status.PASSED)
    return Verdict(Status.PARTLY_RIGHT if auto else Status.FAILED)


def _from_stock(
    course: Course, source: Source, outline: Outline, student: str, submission: Submission
) -> StoredResult:
    marks = []
    for question in outline.questions:
        row = submission.grades.get(question.key)
        if row and question.points is not None:
            verdict = _verdict(row.auto, question.points)
            marks.append(Mark(*question.key, question.grade_id, question.points, row.auto, verdict))
    result = Result(Status.GRADED, marks=tuple(marks))
    conditions = Conditions(mode=STOCK)

    graded = {}
    for notebook in outline.notebooks:
        path = course.autograded(student, outline.name) / f"{notebook}.ipynb"
        with contextlib.suppress(OSError, Ungradable):
            graded[notebook] = read_cells(path.name, path.read_bytes(), course.limits)
    if not graded or source.checks is not None:
        return StoredResult(result, conditions)

    result = replace(result, answers=_stock_answers(outline, graded, submission))
    work, files = read_work(course, student, outline.name)
    if isinstance(files, dict) and _is_same_work(
        course, source, student, submission, files, graded
    ):
        conditions = replace(conditions, work=work)
        if _is_same_assignment(course, source, outline, student, submission):
            conditions = replace(conditions, assignment=outline.digests)
    return StoredResult(result, conditions)


def _with_its_penalty(
    deadlines: Deadlines, student: str, submission: Submission, stored: StoredResult
) -> StoredResult:
    """A penalty that the course's settings do not give came from a command line's option."""
    if not (submission.penalty and stored.result and stored.conditions.assignment):
        return stored
    lateness = deadlines.lateness(student, submission.extension, stored.conditions.work)
    points = sum(mark.points for mark in stored.result.marks)
    if any(deadlines.policy.penalties(student, points, points, lateness)):
        return stored
    conditions = replace(stored.conditions, assignment={"the late policy": STOCK})
    return replace(stored, conditions=conditions)


def _stock_answers(
    outline: Outline, graded: dict[str, list[Cell]], submission: Submission
) -> dict[str, dict[str, str]]:
    found = {}
    for notebook in outline.notebooks:
        sources = {cell.grade_id: cell.source for cell in graded.get(notebook, ())}
        answers = Answers()
        for question in outline.questions:
            if question.notebook == notebook:
                grade_id, comment = question.grade_id, submission.comments.get(question.key)
                blank = grade_id not in sources or bool(comment and comment.auto == NO_RESPONSE)
                answers.add(
                    question.role, grade_id, question.is_code, sources.get(grade_id, ""), blank
                )
        found[notebook] = answers.digests
    return found


def _is_same_work(
    course: Course,
    source: Source,
    student: str,
    submission: Submission,
    files: Files,
    graded: dict[str, list[Cell]],
) -> bool:
    """Stock nbgrader keeps the time, the student's other files, and every cell that is theirs."""
    folder = course.autograded(student, source.name)
    try:
        if read_timestamp(course, student, source.name) != submission.timestamp:
            return False
        for file, content in files.items():
            is_their_own = file not in source.files or file in source.editable
            if is_their_own and not file.endswith(".ipynb") and not holds(folder / file, content):
                return False
        for file in source.notebooks:
            then = graded.get(file.removesuffix(".ipynb"), [])
            now = read_cells(file, files[file], course.limits) if file in files else []
            if _own_texts(source, file, then) != _own_texts(source, file, now):
                return False
    except (OSError, ValueError, Ungradable):
        return False
    return True


def _own_texts(source: Source, file: str, cells: list[Cell]) -> list[str]:
    """The answers, and the code that nbgrader does not put back."""
    answer_ids = set()
    for cell in source.cells(file):
        if role_of(cell) is Role.ANSWER:
            answer_ids.add(cell["metadata"]["nbgrader"].get("grade_id"))
    texts = []
    for found in cells:
        if found.grade_id in answer_ids or (found.kind == "code" and not found.grade_id):
            texts.append(trimmed(found.source))
    return texts


def _is_same_assignment(
    course: Course, source: Source, outline: Outline, student: str, submission: Submission
) -> bool:
    """It has the same graded cells, and what was run had the source's files, code and points."""
    questions = {question.key for question in outline.questions if question.points is not None}
    if questions != submission.grades.keys():
        return False
    folder = course.autograded(student, source.name)
    for file, content in source.data.items():
        if file not in source.editable and not holds(folder / file, content):
            return False
    for file in source.notebooks:
        if (folder / file).is_file():
            run = _what_decides(read_notebook(file, (folder / file).read_bytes())["cells"])
            for grade_id, (points, code) in _what_decides(source.cells(file)).items():
                points_then, code_then = run.get(grade_id, (points, code))
                # Autotests are expanded with a new salt at each build.
                if points != points_then or (code != code_then and "AUTOTEST" not in code):
                    return False
    return True


def _what_decides(cells: list[dict[str, Any]]) -> dict[str, tuple[float | None, str]]:
    """By grade id: the points, and the code that nbgrader puts back."""
    found = {}
    for cell in cells:
        if grade_id := cell["metadata"].get("nbgrader", {}).get("grade_id"):
            is_put_back = cell["cell_type"] == "code" and role_of(cell) is not Role.ANSWER
            found[grade_id] = (points_given(cell), trimmed(cell["source"]) if is_put_back else "")
    return found
