"""What follows when a person enters or confirms a mark or a comment."""

from autograder.course.grades import Grade
from autograder.course.outputs import Outputs
from autograder.course.store import open_store
from autograder.operations.publish import update_pages
from autograder.settings import Course


def confirm(course: Course, name: str, student: str, row_id: str) -> Grade:
    """The grade or comment now counts as given on the answer that is there.

    It takes no lock, so that marking goes on during a long run.
    """
    with open_store(course, name) as store, Outputs(course) as outputs:
        store.resolve(row_id)
        (grade,) = store.grades(student)
        update_pages(store, outputs, grade, store.mirror([grade])[student].stored)
    return grade
