"""`nbgrader export`, with Set 16's plug-in or with a course's own."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.apps.exportapp import ExportApp
from nbgrader.converters import NbGraderException
from nbgrader.plugins import ExportPlugin

from autograder.compare.diagnosis import Verdict
from autograder.compare.status import Status
from autograder.course.deadlines import Lateness
from autograder.course.gradebook import Student, refuse_if_unusable
from autograder.course.grades import Grade
from autograder.course.store import save_final_marks
from autograder.engine.result import Mark
from autograder.jupyter.door import course_of, is_enabled, reporting_to
from autograder.operations.export import nbgrader_rows, write_nbgrader_table
from autograder.render.tables import Row, nbgrader_row


class Export(ExportPlugin):
    """The usual columns and a status. Work that has no final mark is left empty, and is no zero."""

    def export(self, gradebook: Gradebook) -> None:
        course, output = course_of(self.parent), Path(self.to or "grades.csv")
        students, wanted = list(map(str, self.student)), list(map(str, self.assignment))
        rows: list[Row] = []
        for name in sorted(assignment.name for assignment in gradebook.assignments):
            if wanted and name not in wanted:
                continue
            found = nbgrader_rows(course, name, students)
            if found is None and gradebook.assignment_submissions(name):
                self.log.warning("%s has no source, so it is exported as it is stored.", name)
                found = list(_stored_rows(gradebook, name, students))
            rows += found or []
        write_nbgrader_table(course, rows, output)
        self.log.info("Exported grades to %s", output)


def _stored_rows(gradebook: Gradebook, name: str, students: list[str]) -> Iterator[Row]:
    assignment = gradebook.find_assignment(name)
    submissions = {item.student_id: item for item in assignment.submissions}
    for person in gradebook.students:
        if students and person.id not in students:
            continue
        student = Student(person.id, person.first_name, person.last_name, person.email)
        grade = Grade(student, Status.MISSING, assignment.max_score)
        if found := submissions.get(person.id):
            status = Status.AWAITING if found.needs_manual_grade else Status.GRADED
            whole = Mark(name, name, name, grade.maximum, found.score, Verdict(status))
            penalty = min(found.late_submission_penalty, found.score)
            lateness = Lateness(found.timestamp)
            grade = Grade(student, status, grade.maximum, "", lateness, "", (whole,), penalty)
        yield nbgrader_row(name, assignment.duedate, grade)


def install() -> None:
    stock = ExportApp.start

    def start_own_plug_in(app: Any) -> None:
        """It reads the gradebook itself, so it gets a copy in which every mark is final."""
        course, url = course_of(app), app.coursedir.db_url
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "gradebook.db")
            save_final_marks(course, copy)
            app.coursedir.db_url = f"sqlite:///{copy}"
            try:
                stock(app)
            finally:
                app.coursedir.db_url = url

    def start(app: Any) -> None:
        if not is_enabled(app):
            return stock(app)
        try:
            with reporting_to(app.log, NbGraderException):
                if app.plugin_class is Export:
                    refuse_if_unusable(course_of(app))  # nbgrader would make a lost one anew.
                    stock(app)
                else:
                    start_own_plug_in(app)
        except NbGraderException:
            app.exit(1)

    ExportApp.start = start
