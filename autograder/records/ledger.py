"""One assignment's rows in the gradebook: its cells, and the automatic marks of its submissions."""

import json
import uuid
from datetime import datetime
from typing import Any

from autograder.errors import Refusal
from autograder.marking.result import Result
from autograder.notebooks.lesson import Assignment, Lesson, Part, Role
from autograder.records.gradebook import Entry, Gradebook, Key, stored_time

TABLES = {"GradeCell": "grade_cells", "SolutionCell": "solution_cells", "TaskCell": "task_cells"}


class Ledger:
    """Opening it brings the gradebook's picture of the assignment up to date."""

    def __init__(self, book: Gradebook, assignment: Assignment) -> None:
        self.book, self.db = book, book.db
        self.notebooks: dict[str, str] = {}
        self.graded: dict[Key, str] = {}  # cell ids
        self.commented: dict[Key, str] = {}
        with book.transaction():
            row = self.db.execute("SELECT id FROM assignment WHERE name = ?", [assignment.name]).fetchone()
            self.id = (
                row[0]
                if row
                else book.put(
                    "assignment", {"name": assignment.name}, course_id=book.put("course", {"id": book.course_id})
                )
            )
            changes = self.db.total_changes
            for lesson in assignment.lessons:
                self._describe(lesson)
            for notebook, name in self._rows("id, name FROM notebook WHERE assignment_id = ?", self.id):
                if name not in self.notebooks:
                    self._prune(notebook, name, set())
                    self.db.execute("DELETE FROM submitted_notebook WHERE notebook_id = ?", [notebook])
                    self.db.execute("DELETE FROM notebook WHERE id = ?", [notebook])
            if self.db.total_changes > changes:
                for (submission,) in self._rows("id FROM submitted_assignment WHERE assignment_id = ?", self.id):
                    self._complete(submission)

    def _rows(self, query: str, *values: Any) -> list[Any]:
        return self.db.execute(f"SELECT {query}", values).fetchall()

    def _describe(self, lesson: Lesson) -> None:
        kernel = json.dumps(lesson.metadata.get("kernelspec", {}))
        notebook = self.book.put("notebook", {"name": lesson.name, "assignment_id": self.id}, kernelspec=kernel)
        self.notebooks[lesson.name] = notebook
        kept = set()
        for part in lesson.parts:
            for kind in _kinds(part):
                cell = self.book.put("base_cell", {"name": part.grade_id, "notebook_id": notebook, "type": kind})
                scored = {} if kind == "SolutionCell" else {"max_score": part.points, "cell_type": part.kind}
                kept.add(self.book.put(TABLES[kind], {"id": cell}, **scored))
                if kind != "SolutionCell":
                    self.graded[lesson.name, part.grade_id] = cell
                if kind != "GradeCell":
                    self.commented[lesson.name, part.grade_id] = cell
            if part.locked or _kinds(part):
                key = {"name": part.grade_id, "notebook_id": notebook}
                text = {"source": part.full_source, "checksum": part.marking.get("checksum")}
                kept.add(self.book.put("source_cell", key, cell_type=part.kind, locked=part.locked, **text))
        self._prune(notebook, lesson.name, kept)

    def _prune(self, notebook: str, notebook_name: str, kept: set[str]) -> None:
        for cell, name, kind in self._rows("id, name, type FROM base_cell WHERE notebook_id = ?", notebook):
            if cell in kept:
                continue
            marked = self._rows(
                "1 FROM grade WHERE cell_id = ? AND coalesce(manual_score, extra_credit) NOT NULL", cell
            )
            if marked or self._rows("1 FROM comment WHERE cell_id = ? AND manual_comment != ''", cell):
                raise Refusal(
                    f"{notebook_name}.ipynb no longer has the cell `{name}` as it was, and manual marks or comments "
                    "on it would be lost. Put it back (0 points will do), or clear them in Formgrader."
                )
            for table, column in (
                ("grade", "cell_id"),
                ("comment", "cell_id"),
                (TABLES[kind], "id"),
                ("base_cell", "id"),
            ):
                self.db.execute(f"DELETE FROM {table} WHERE {column} = ?", [cell])
        for (cell,) in self._rows("id FROM source_cell WHERE notebook_id = ?", notebook):
            if cell not in kept:
                self.db.execute("DELETE FROM source_cell WHERE id = ?", [cell])

    def _complete(self, submission: str) -> dict[str, str]:
        """Gives a submission a row for every notebook and cell. Returns its notebooks' ids."""
        ids = {}
        for name, notebook in self.notebooks.items():
            self.db.execute(
                "INSERT OR IGNORE INTO submitted_notebook (id, notebook_id, assignment_id, flagged) VALUES (?,?,?,0)",
                [uuid.uuid4().hex, notebook, submission],
            )
            ids[name] = self.book.put("submitted_notebook", {"notebook_id": notebook, "assignment_id": submission})
        for insert, cells in (
            ("grade (id, cell_id, notebook_id, needs_manual_grade) VALUES (?, ?, ?, 1)", self.graded),
            ("comment (id, cell_id, notebook_id) VALUES (?, ?, ?)", self.commented),
        ):
            rows = [(uuid.uuid4().hex, cell, ids[name]) for (name, _), cell in cells.items()]
            self.db.executemany(f"INSERT OR IGNORE INTO {insert}", rows)
        return ids

    def record(self, student: str, result: Result, timestamp: datetime | None, changed: set[Key]) -> None:
        """Stores automatic marks. Manual ones stay, and are flagged on the cells whose work has `changed`."""
        self.book.put("student", {"id": student})
        key = {"assignment_id": self.id, "student_id": student}
        ids = self._complete(self.book.put("submitted_assignment", key, timestamp=stored_time(timestamp)))
        for sheet in result.sheets:
            notebook = ids[sheet.name]
            self.db.executemany(
                """UPDATE grade SET auto_score = ?1, needs_manual_grade = CASE WHEN manual_score IS NULL THEN ?2
                   ELSE needs_manual_grade END WHERE cell_id = ?3 AND notebook_id = ?4""",
                [
                    (
                        mark.score,
                        mark.score is None and mark.points > 0,
                        self.graded[sheet.name, mark.grade_id],
                        notebook,
                    )
                    for mark in sheet.marks
                ],
            )
            self.db.executemany(
                "UPDATE comment SET auto_comment = ? WHERE cell_id = ? AND notebook_id = ?",
                [
                    (None if digest else "No response.", self.commented.get((sheet.name, name)), notebook)
                    for name, digest in sheet.answers.items()
                ],
            )
        for cell in changed:
            where = [self.graded.get(cell), ids[cell[0]]]
            self.db.execute("UPDATE grade SET needs_manual_grade = 1 WHERE cell_id = ? AND notebook_id = ?", where)
            self.db.execute("UPDATE submitted_notebook SET flagged = 1 WHERE id = ?", where[1:])

    def withdraw(self, student: str, entry: Entry) -> None:
        """Takes back the automatic marks of work that a file which cannot be graded has replaced."""
        submission = self.book.put("submitted_assignment", {"assignment_id": self.id, "student_id": student})
        notebooks = "notebook_id IN (SELECT id FROM submitted_notebook WHERE assignment_id = ?)"
        by_hand = any(grade.manual is not None or grade.extra for grade in entry.grades.values())
        if by_hand or entry.comments or entry.extension:
            statements = [f"UPDATE grade SET auto_score = NULL, needs_manual_grade = 1 WHERE {notebooks}"]
        else:
            statements = [f"DELETE FROM {table} WHERE {notebooks}" for table in ("grade", "comment")]
            statements += ["DELETE FROM submitted_notebook WHERE assignment_id = ?"]
            statements += ["DELETE FROM submitted_assignment WHERE id = ?"]
        for statement in statements:
            self.db.execute(statement, [submission])

    def set_penalty(self, student: str, notebook: str, penalty: float | None) -> None:
        submission = self.book.put("submitted_assignment", {"assignment_id": self.id, "student_id": student})
        key = {"notebook_id": self.notebooks[notebook], "assignment_id": submission}
        self.book.put("submitted_notebook", key, late_submission_penalty=penalty)


def _kinds(part: Part) -> list[str]:
    wanted = (part.points is not None and not part.is_task, part.role is Role.ANSWER, part.is_task)
    return [kind for kind, is_wanted in zip(TABLES, wanted, strict=True) if is_wanted]
