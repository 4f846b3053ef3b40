"""nbgrader's gradebook, read and written in bulk.

nbgrader creates the file and owns its schema. Its own API takes seconds to import and commits once for every cell,
so the rows go through sqlite3.
"""

import contextlib
import os
import sqlite3
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from autograder.course import Course

EPOCH = datetime(1970, 1, 1)  # SQLAlchemy stores an interval as a date after this one.
Key = tuple[str, str]  # notebook, grade id


@dataclass(frozen=True)
class Student:
    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.first_name, self.last_name))) or self.id


@dataclass(frozen=True, slots=True)
class Grade:
    auto: float | None = None
    manual: float | None = None
    extra: float | None = None
    needs_review: bool = False

    @property
    def score(self) -> float | None:
        given = self.auto if self.manual is None else self.manual
        return None if given is None else given + (self.extra or 0)


@dataclass
class Entry:
    """One submission's rows. Times are in UTC, without a zone, as nbgrader keeps them."""

    timestamp: datetime | None
    extension: timedelta | None
    grades: dict[Key, Grade] = field(default_factory=dict)
    comments: dict[Key, str] = field(default_factory=dict)  # the instructor's
    penalties: dict[str, float | None] = field(default_factory=dict)  # by notebook


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def stored_time(moment: datetime | None) -> str | None:
    return moment.isoformat(" ", "microseconds") if moment else None


def _create(course: Course) -> None:
    from unittest import mock

    from nbgrader import api

    # nbgrader runs `alembic` by name, which an environment that is not activated has not put on the path.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    draft = course.gradebook.with_name(".gradebook.part")
    draft.unlink(missing_ok=True)
    with mock.patch.dict(os.environ, PATH=path):
        api.Gradebook(f"sqlite:///{draft}", course.id).close()
    draft.replace(course.gradebook)


def create_like(model: Path, path: Path) -> None:
    """An empty gradebook with the tables of another, which spares the seconds that nbgrader takes to make one."""
    with contextlib.closing(sqlite3.connect(f"{model.as_uri()}?mode=ro", uri=True)) as old:
        lines = [line for line in old.iterdump() if not line.startswith("INSERT") or '"alembic_version"' in line[:30]]
    with contextlib.closing(sqlite3.connect(path)) as new:
        new.executescript("\n".join(lines))


class Gradebook:
    def __init__(self, course: Course) -> None:
        if not course.gradebook.exists() or not course.gradebook.stat().st_size:
            _create(course)
        self.course_id = course.id
        self.db = sqlite3.connect(course.gradebook, timeout=60, isolation_level=None)

    def __enter__(self) -> "Gradebook":
        return self

    def __exit__(self, *error: object) -> None:
        self.db.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def put(self, table: str, key: Mapping[str, Any], **values: Any) -> str:
        """The id of the row with this key, made or brought up to date. A row that is right is not written to."""
        where = " AND ".join(f"{column} = ?" for column in key)
        row = self.db.execute(
            f"SELECT {', '.join(['id', *values])} FROM {table} WHERE {where}", [*key.values()]
        ).fetchone()
        if row is None:
            new = {"id": uuid.uuid4().hex, **key, **values}
            self.db.execute(
                f"INSERT INTO {table} ({', '.join(new)}) VALUES ({', '.join('?' * len(new))})", [*new.values()]
            )
            return new["id"]
        if list(row[1:]) != list(values.values()):
            changes = ", ".join(f"{column} = ?" for column in values)
            self.db.execute(f"UPDATE {table} SET {changes} WHERE id = ?", [*values.values(), row[0]])
        return row[0]

    def students(self) -> dict[str, Student]:
        rows = self.db.execute("SELECT id, first_name, last_name, email, lms_user_id FROM student")
        return {row[0]: Student(*row) for row in rows}

    def due(self, name: str) -> datetime | None:
        row = self.db.execute("SELECT duedate FROM assignment WHERE name = ?", [name]).fetchone()
        return _time(row and row[0])

    def entries(self, name: str) -> dict[str, Entry]:
        """Every submission of an assignment, by student."""
        submissions = "submitted_assignment s JOIN assignment a ON a.id = s.assignment_id AND a.name = ?"
        notebooks = f"{submissions} JOIN submitted_notebook sn ON sn.assignment_id = s.id"
        notebooks += " JOIN notebook n ON n.id = sn.notebook_id"
        cells = f"{notebooks} JOIN base_cell c ON c.notebook_id = n.id"
        cells += " JOIN {} x ON x.cell_id = c.id AND x.notebook_id = sn.id"

        def rows(columns: str, source: str) -> sqlite3.Cursor:
            return self.db.execute(f"SELECT s.student_id, {columns} FROM {source}", [name])

        entries = {}
        for student, timestamp, extension in rows("s.timestamp, s.extension", submissions):
            extended = _time(extension)
            entries[student] = Entry(_time(timestamp), extended - EPOCH if extended else None)
        for student, notebook, penalty in rows("n.name, sn.late_submission_penalty", notebooks):
            entries[student].penalties[notebook] = penalty
        columns = "n.name, c.name, x.auto_score, x.manual_score, x.extra_credit, x.needs_manual_grade"
        for student, notebook, cell, auto, manual, extra, review in rows(columns, cells.format("grade")):
            entries[student].grades[notebook, cell] = Grade(auto, manual, extra, bool(review))
        for student, notebook, cell, text in rows("n.name, c.name, x.manual_comment", cells.format("comment")):
            if text:
                entries[student].comments[notebook, cell] = text
        return entries
