"""What goes before and after a person's marking."""

from autograder.course import groups, register
from autograder.course.grades import Grade
from autograder.course.lock import unless_busy
from autograder.course.outputs import Outputs, file_checksum
from autograder.course.store import Store, open_store
from autograder.errors import Refusal
from autograder.operations.publish import update_pages
from autograder.settings import Course


def require_graded_notebook(course: Course, name: str, student: str, notebook: str) -> None:
    """A marker must read the very notebook that the stored result is about."""
    with open_store(course, name) as store:
        files = store.submissions(student)[student].stored.files
    path = course.autograded(student, name) / f"{notebook}.ipynb"
    found = file_checksum(path)
    if not found or found != files.get(path.name, found):
        raise Refusal(f"{path} is gone, or is not the one that was graded. Run `set16 grade`.")


def confirm(course: Course, name: str, student: str, row_id: str) -> Grade:
    """The grade or comment now counts as given on the answer that is there.

    It waits for no lock, so that marking goes on during a long run. That run renews the pages.
    """
    with open_store(course, name) as store, Outputs(course) as outputs:
        store.resolve(row_id)
        team = groups.teams(register.load(course, name)).get(student, [student])
        return {member: _renew(store, outputs, member) for member in team}[student]


def _renew(store: Store, outputs: Outputs, student: str) -> Grade:
    (grade,) = store.grades(student)
    stored = store.mirror([grade])[student].stored
    unless_busy(store.course, lambda: update_pages(store, outputs, grade, stored))
    return grade
