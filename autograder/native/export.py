"""The plug-in behind `nbgrader export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbgrader.plugins import ExportPlugin

from autograder.errors import Refusal
from autograder.native.settings import course_of

EXPORT_COLUMNS = "assignment duedate timestamp student_id last_name first_name email raw_score late_submission_penalty"


class Export(ExportPlugin):
    """`nbgrader export` with its usual columns and a status. Work that has no final mark is left empty, not zero."""

    def _stored(self, gradebook: Any, name: str) -> Iterator[list[Any]]:
        """The rows of an assignment that Set 16 cannot build, such as one whose source has gone."""
        from autograder.records.standing import Status

        assignment = gradebook.find_assignment(name)
        submissions = {item.student_id: item for item in assignment.submissions}
        for who in gradebook.students:
            if who.id in map(str, self.student) or not self.student:
                item = submissions.get(who.id)
                status = Status.MISSING if not item else Status.AWAITING if item.needs_manual_grade else Status.GRADED
                marks: list[float | None] = [None] * 3
                if item and status is Status.GRADED:
                    marks = [
                        item.score,
                        item.late_submission_penalty,
                        max(0.0, item.score - item.late_submission_penalty),
                    ]
                names = [who.id, who.last_name, who.first_name, who.email]
                yield [name, assignment.duedate, item and item.timestamp, *names, *marks, assignment.max_score, status]

    def export(self, gradebook: Any) -> None:
        from autograder.building.build import build
        from autograder.platforms.tables import write_csv
        from autograder.records.gradebook import Gradebook
        from autograder.records.standing import standings

        course = course_of(self, self.parent.coursedir)
        wanted = [str(name) for name in self.assignment]
        rows: list[list[Any]] = [[*EXPORT_COLUMNS.split(), "score", "max_score", "status"]]
        for name in sorted(item.name for item in gradebook.assignments if item.name in wanted or not wanted):
            try:
                with course.locked(self.log.info):
                    assignment = build(course, course.assignments(name)[0]).assignment
            except Refusal as error:
                if gradebook.assignment_submissions(name):
                    self.log.warning("The marks of %s are exported as the gradebook has them. %s", name, error)
                    rows += self._stored(gradebook, name)
                continue
            with Gradebook(course) as book:
                for item in standings(course, book, assignment):
                    who, final = item.student, item.total is not None
                    if who.id in map(str, self.student) or not self.student:
                        marks = (
                            [float(item.earned), float(item.penalty), float(item.total or 0)] if final else [None] * 3
                        )
                        names = [who.id, who.last_name, who.first_name, who.email]
                        rows.append([name, book.due(name), item.timestamp, *names, *marks, item.maximum, item.status])
        write_csv(Path(self.to or "grades.csv"), rows)
        self.log.info("Exported grades to %s", self.to or "grades.csv")
