"""A term, played at random. The test keeps its own record of the facts, and grades them afresh."""

import contextlib
import json
import math
import os
import random
import re
import shutil
import zipfile
from datetime import datetime, timedelta
from unittest.mock import patch

import pytest
from nbgrader.api import MissingEntry

from autograder.assignment.load import load
from autograder.assignment.source import read_source
from autograder.engine import marker
from autograder.engine.grade import grade
from autograder.engine.job import Job
from autograder.errors import Refusal
from autograder.operations.accept import accept
from autograder.operations.collect import collect
from autograder.operations.due import due
from autograder.operations.export import nbgrader_rows
from autograder.operations.feedback import return_as_zip
from autograder.sandbox.confine import mode_for_own_code
from autograder.settings import Course
from support import (
    as_bytes,
    edit_cell,
    edit_source,
    exported_rows,
    files_in,
    grade_class,
    grades,
    killed_at,
    mistake,
    page_of,
    released,
    solved,
)
from support.stock import by_hand, formgrader_api, gradebook

TERMS, STEPS = int(os.environ.get("SET16_TERMS", 2)), int(os.environ.get("SET16_STEPS", 60))
NAME, STUDENTS = "perceptron", ["ann", "bob", "cyd", "dee"]
NOON = datetime(2026, 3, 9, 12)
CHATTY = "def predict(X, w, threshold):\n    print('.' * 30_000)\n    return X @ w >= threshold"
# Each has another answer to `predict`.
WORK = {
    "right": as_bytes(solved()),
    "tie": as_bytes(solved(predict=mistake(NAME, "predict")[1])),
    "other slip": as_bytes(solved(predict=mistake(NAME, "predict", 1)[1])),
    "chatty": as_bytes(solved(predict=CHATTY)),
    "held": as_bytes(solved(predict=CHATTY.replace("print('.' * 30_000)", "import sample_absent"))),
    "blank": released(NAME),
    "damaged": b"%PDF-1.7",
}
STRICT, LENIENT = "threshold=float(a + b)", "threshold=float(0.125 + a + b)"
LIMITS = ["", "", "c.Limits.output_mb = 0.02", "c.Limits.output_mb = 500", "c.Limits.cells = 3"]
DERIVED = ["autograded", "feedback", "reports", "release", "solutions"]
WITHHELD = {"not graded yet", "grader fault"}
_fresh_results = {}


def score_on(page):
    found = re.search(r'<div class="score">([\d.]+) /', page)
    return found and float(found[1])


class Term:
    def __init__(self, course, seed):
        self.root, self.rng = course.root, random.Random(seed)
        self.config = (course.root / "nbgrader_config.py").read_text()
        self.config += "\nc.Deadlines.percent_per_day = 10\nc.Deadlines.grace_minutes = 15\n"
        self.work = {}  # by student: what, and when
        self.withdrawn = {}
        self.ever_collected = set()
        self.given = {}  # by student, cell and field: the value, and the work that it was given on
        self.last_graded = {}
        self.accepted = set()  # students, each with a digest of the very work
        self.due, self.extensions = None, {}
        self.is_strict, self.written_points, self.limit = True, 0, ""
        self.write_config()

    def write_config(self):
        (self.root / "nbgrader_config.py").write_text(self.config + self.limit)
        self.course = Course.open(self.root)

    # What a fresh grading of the facts gives.

    def fresh_result(self, kind):
        key = (kind, self.is_strict, self.written_points, self.limit)
        if key not in _fresh_results:
            assignment = load(self.course, read_source(self.course, NAME)).assignment
            job = Job(assignment, self.course.limits, mode_for_own_code())
            _fresh_results[key] = grade(job, {f"{NAME}.ipynb": WORK[kind]})
        return _fresh_results[key]

    def entered(self, student, cell, field):
        return self.given.get((student, cell, field), (None,))[0]

    def this_work(self, student):
        return student, (self.course.submitted(student, NAME) / "note.txt").read_text()

    def expected(self, student):
        """The status and the final mark."""
        if student not in self.work:
            return "missing", None
        kind, time = self.work[student]
        result, earned = self.fresh_result(kind), 0
        if result.status != "graded":
            return "could not grade", None
        for mark in result.marks:
            manual = self.entered(student, mark.grade_id, "manual_score")
            is_held = mark.hold and self.this_work(student) not in self.accepted
            if manual is None and (mark.auto is None or is_held) and mark.points:
                return "awaiting a mark", None
            earned += (mark.auto or 0) if manual is None else manual
            earned += self.entered(student, mark.grade_id, "extra_credit") or 0
        days = 0
        if self.due:
            late = time - max(self.due, self.extensions.get(student, self.due))
            days = math.ceil(late / timedelta(days=1)) if late > timedelta(minutes=15) else 0
        return "graded", round(max(0, earned - days * (10 + self.written_points) / 10), 2)

    # The steps.

    def collect(self):
        student, kind = self.rng.choice(STUDENTS), self.rng.choice(sorted(WORK))
        earlier = self.work.get(student, (None, NOON - timedelta(days=1)))[1]
        time = earlier + timedelta(minutes=self.rng.choice([6, 1440, 1446]))
        download = self.root.parent / "download"
        shutil.rmtree(download, ignore_errors=True)
        (download / student).mkdir(parents=True)
        (download / student / f"{NAME}.ipynb").write_bytes(WORK[kind])
        (download / student / "timestamp.txt").write_text(f"{time} UTC")
        # After a rename or a return by hand, the same files as last time would not be taken again.
        (download / student / "note.txt").write_text(str(self.rng.random()))
        found = collect(self.course, NAME, download)
        self.work[student] = (kind, time)
        self.ever_collected.add(kind)
        assert (student in found.late) == (exported_rows(self.course)[student]["late"] == "yes")

    def withdraw_or_put_back(self):
        student = self.rng.choice(STUDENTS)
        here, away = self.course.submitted(student, NAME), self.root.parent / "away" / student
        if student in self.work and student not in self.withdrawn:
            shutil.move(here, away)
            self.withdrawn[student] = self.work.pop(student)
        elif student in self.withdrawn and student not in self.work:
            shutil.move(away, here)
            self.work[student] = self.withdrawn.pop(student)

    def rename(self):
        old, new = self.rng.sample(STUDENTS, 2)
        if old in self.work and new not in self.work:
            self.course.submitted(new).mkdir(exist_ok=True)
            self.course.submitted(old, NAME).rename(self.course.submitted(new, NAME))
            self.work[new] = self.work.pop(old)

    def enter(self, cell, field, value):
        marked = [key for key, item in grades(self.course).items() if item.is_marked]
        if not marked:
            return
        student = self.rng.choice(marked)
        with contextlib.suppress(MissingEntry):  # A killed run has not made nbgrader's rows yet.
            by_hand(self.course, student, cell, **{field: value})
            if value != self.entered(student, cell, field):
                for key in [*self.given, (student, cell, field)]:
                    if key[:2] == (student, cell):
                        own = value if key[2] == field else self.given[key][0]
                        self.given[key] = (own, self.work[student][0])

    def override(self):
        cell = self.rng.choice(["predict", "why-xor"])
        self.enter(cell, "manual_score", self.rng.choice([0, 0.5, 1.5, None]))

    def give_extra_credit(self):
        self.enter(self.rng.choice(["predict", "why-xor"]), "extra_credit", self.rng.choice([1, 2]))

    def comment(self):
        self.enter("predict-answer", "manual_comment", f"Remark {self.rng.randrange(1000)}.")

    def accept_or_undo(self):
        if not self.work:
            return
        student, undo = self.rng.choice(sorted(self.work)), self.rng.random() < 0.3
        if accept(self.course, NAME, [student], undo) and not undo:
            self.accepted.add(self.this_work(student))
        if undo:
            self.accepted = {item for item in self.accepted if item[0] != student}

    def edit_prose(self):
        path = self.course.source(NAME) / f"{NAME}.ipynb"
        with self.changing_no_mark():
            tree = json.loads(path.read_text())
            tree["cells"][0]["source"] = "".join(tree["cells"][0]["source"]) + " Enjoy."
            tree["metadata"]["language_info"] = {"version": str(self.rng.random())}
            path.write_text(json.dumps(tree, indent=self.rng.choice([None, 1])) + "\n")

    def mend_a_check(self):
        old, new = (STRICT, LENIENT) if self.is_strict else (LENIENT, STRICT)
        edit_source(self.course, "checks.py", old, new)
        self.is_strict = not self.is_strict

    def change_points(self):
        points = self.written_points = 2 - self.written_points
        edit_cell(
            self.course, "why-xor", lambda cell: cell["metadata"]["nbgrader"].update(points=points)
        )

    def change_a_limit(self):
        self.limit = self.rng.choice(LIMITS)
        self.write_config()

    def change_the_deadline(self):
        self.due = self.rng.choice([None, NOON - timedelta(days=1), NOON, NOON + timedelta(days=2)])
        due(self.course, NAME, f"{self.due} UTC" if self.due else "none")

    def extend(self):
        if self.due and self.work:
            student = self.rng.choice(sorted(self.work))
            self.extensions[student] = self.due + timedelta(days=self.rng.choice([1, 3]))
            due(self.course, NAME, f"{self.extensions[student]} UTC", student)

    def delete_something_derived(self):
        folders = [self.root / name for name in DERIVED if (self.root / name).exists()]
        if not folders:
            return
        folder = self.rng.choice(folders)
        with self.changing_no_mark():
            path = self.rng.choice([folder, *sorted(folder.rglob("*"))])
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def grade(self):
        if not self.work:
            return
        before = files_in(self.root)
        trial = grade_class(self.course, dry_run=True)
        assert files_in(self.root) == before
        batch = grade_class(self.course)
        summary = [(item.before.total, item.after.total, item.reasons) for item in batch.changes]
        assert summary == [
            (item.before.total, item.after.total, item.reasons) for item in trial.changes
        ]

        listed = {change.after.student.id for change in batch.changes}
        for item in batch.grades:
            student = item.student.id
            assert item.status == self.expected(student)[0]
            assert item.has_page == (page_of(self.course, student) is not None)
            if student in self.work:
                result = self.fresh_result(self.work[student][0])
                marks = [(mark.auto, mark.points) for mark in result.marks if mark.points]
                if marks != self.last_graded.get(student, marks):
                    assert student in listed
                self.last_graded[student] = marks
        assert grade_class(self.course).ran == sum(bool(item.held) for item in batch.grades)

    def fail_the_grader(self):
        if self.work:
            before, failing = exported_rows(self.course), patch.object(marker.Marker, "mark", None)
            with failing:
                batch = grade_class(self.course, force=self.rng.random() < 0.5)
            for change in batch.changes:
                self.last_graded.pop(change.after.student.id, None)
            for student, row in exported_rows(self.course).items():
                assert row["total"] == before[student]["total"] or not before[student]["total"]
                assert "grader failed" not in (page_of(self.course, student) or "")

    def kill_the_grader(self):
        if not self.work:
            return
        writes, force = self.rng.randrange(1, 8 * len(self.work)), self.rng.random() < 0.5
        if not killed_at(writes, lambda: grade_class(self.course, force=force)):
            self.last_graded.clear()  # It got to the end, and listed its changes.

    @contextlib.contextmanager
    def changing_no_mark(self):
        before = exported_rows(self.course)
        yield
        assert exported_rows(self.course) == before

    @contextlib.contextmanager
    def on_a_copy(self):
        own = self.course
        self.course = Course.open(shutil.copytree(self.root, self.root.with_name("copy")))
        yield
        shutil.rmtree(self.course.root)
        self.course = own

    # What must hold after each step.

    def check_what_goes_out(self):
        """Returns the exported rows, and the final marks."""
        archive, sent = self.root.parent / "feedback.zip", {}
        with contextlib.suppress(Refusal):  # Nothing is ready.
            return_as_zip(self.course, NAME, archive)
            with zipfile.ZipFile(archive) as opened:
                sent = {
                    name.split("/")[0]: opened.read(name).decode() for name in opened.namelist()
                }
        rows, finals = exported_rows(self.course), {}
        assert rows.keys() >= self.work.keys()
        for student, row in rows.items():
            found = (row["status"], float(row["total"]) if row["total"] else None)
            status, total = self.expected(student)
            is_withheld = found[0] in WITHHELD and found[1] is None and student in self.work
            assert found == (status, total) or is_withheld, student
            finals[student] = found[1]
            page = page_of(self.course, student)
            if is_withheld or status == "missing":
                assert page is None
            elif page and status == "graded":
                assert score_on(page) == total
            if student in sent:
                assert (
                    found[0] in ("graded", "could not grade") and score_on(sent[student]) == total
                )
                assert ("30_000" in sent[student]) == (
                    self.work[student][0] == "chatty" and total is not None
                )
        return rows, finals

    def check_other_views(self, rows, finals):
        for row in nbgrader_rows(self.course, NAME, []) or ():
            student, score, status = row[3], row[-3], row[-1]
            assert (status, score and round(score, 2)) == (rows[student]["status"], finals[student])
        with gradebook(self.course) as book:
            for student, total in finals.items():
                if total is not None:
                    submission = book.find_submission(NAME, student)
                    net = submission.score - submission.late_submission_penalty
                    assert net == pytest.approx(total)
        if self.course.report(NAME).exists():
            table = self.course.report(NAME).read_text().partition('<table class="everyone">')[2]
            text = " ".join(re.sub(r"<[^>]*>", " ", table).split()) + " "
            for student, row in rows.items():
                if row["status"] != "awaiting a mark":
                    assert f" {student} {row['total'] or row['status']} " in text

    def check_facts(self):
        with gradebook(self.course) as book:
            for (student, cell, field), (value, _) in self.given.items():
                find = book.find_comment if field == "manual_comment" else book.find_grade
                if value is not None:
                    assert getattr(find(cell, NAME, NAME, student), field) == value
        kept = [*self.course.submitted().rglob("*.ipynb"), *self.root.parent.glob("away/*/*.ipynb")]
        assert {WORK[kind] for kind in self.ever_collected} <= {path.read_bytes() for path in kept}

        for student, item in grades(self.course).items():
            flagged = {review.grade_id for review in item.reviews}
            given = {key: entry for key, entry in self.given.items() if key[0] == student}
            assert flagged <= {cell for _, cell, _ in given}
            for (_, cell, _), (value, given_on) in given.items():
                if item.is_marked and cell != "why-xor" and value is not None:
                    assert cell in flagged or given_on == self.work[student][0], (student, cell)

    def check(self):
        listed = formgrader_api(self.course).get_submissions(NAME)
        before_any_command = {row["student"]: row for row in listed}
        rows, finals = self.check_what_goes_out()
        assert before_any_command.keys() >= self.work.keys()
        for student, row in before_any_command.items():
            assert row["set16"]["status"] == rows[student]["status"]
            if finals[student] is not None:
                assert row["score"] == pytest.approx(finals[student])
        self.check_other_views(rows, finals)
        self.check_facts()


WEIGHTS = {
    Term.collect: 5,
    Term.grade: 5,
    Term.override: 2,
    Term.delete_something_derived: 2,
    Term.kill_the_grader: 2,
    Term.give_extra_credit: 1,
    Term.comment: 1,
    Term.accept_or_undo: 2,
    Term.withdraw_or_put_back: 1,
    Term.rename: 1,
    Term.edit_prose: 1,
    Term.mend_a_check: 1,
    Term.change_points: 0.5,
    Term.change_a_limit: 1,
    Term.change_the_deadline: 1,
    Term.extend: 1,
    Term.fail_the_grader: 1,
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of a fork beside pytest's own thread
@pytest.mark.parametrize("seed", range(TERMS))
def test_a_term(course, seed):
    term = Term(course, seed)
    term.collect()
    term.grade()
    for step in term.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step.__name__, term.work)
        step(term)
        # A check runs commands, which may put right what the next step would have tripped over.
        # So half of them are made on a copy.
        if term.rng.random() < 0.5:
            term.check()
        else:
            with term.on_a_copy():
                term.check()
