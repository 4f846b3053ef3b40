"""What follows when a person enters or confirms a mark or a comment."""

from autograder.course.grades import Grade
from autograder.course.lock import unless_busy
from autograder.course.outputs import Outputs
from autograder.course.store import open_store
from autograder.operations.publish import update_pages
from autograder.settings import Course


def confirm(course: Course, name: str, student: str, row_id: str) -> Grade:
    """The grade or comment now counts as given on the answer that is there.

    It waits for no lock, so that marking goes on during a long run. That run renews the pages.
    """
    with open_store(course, name) as store, Outputs(course) as outputs:
        store.resolve(row_id)
        (grade,) = store.grades(student)
        stored = store.mirror([grade])[student].stored
        unless_busy(course, lambda: update_pages(store, outputs, grade, stored))
    return grade
