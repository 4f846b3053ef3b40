"""A student's feedback page: the marks and what to fix, above their notebook."""

from markupsafe import Markup

from autograder.marking.marker import Shown
from autograder.notebooks.lesson import Assignment, Lesson, Role
from autograder.pages.markup import templates
from autograder.records.standing import Line, Standing


def body(assignment: Assignment, shown: list[Shown]) -> str:
    """The notebook's part of the page, which does not change with manual marks."""
    return templates.get_template("notebook.html").render(shown=shown, files=assignment.files, Role=Role)


def _unmarked(line: Line | None) -> bool:
    return line is None or not line.grade.score


def page(assignment: Assignment, lesson: Lesson, standing: Standing, notebook: str) -> str:
    """The whole page. `notebook` comes from `body`."""
    # A comment belongs to an answer cell, and is shown with the first mark at or below it.
    cards: list[dict[str, object]] = []
    comments, anchor = [], ""
    lines = {line.grade_id: line for line in standing.lines if line.notebook == lesson.name}
    for part in lesson.parts:
        comment = standing.comments.get((lesson.name, part.grade_id))
        if part.role is Role.ANSWER and part.kind != "code" and not part.points and _unmarked(lines.get(part.grade_id)):
            cards += [{"line": None, "comments": [comment], "anchor": part.grade_id}] if comment else []
            continue
        comments += [comment] if comment else []
        anchor = part.grade_id if part.role is Role.ANSWER or part.is_task else anchor
        if part.grade_id in lines:
            cards.append({"line": lines[part.grade_id], "comments": comments, "anchor": anchor})
            comments = []
    cards += [{"line": None, "comments": comments, "anchor": anchor}] if comments else []
    return templates.get_template("feedback.html").render(
        assignment=assignment, lesson=lesson, standing=standing, cards=cards, notebook=Markup(notebook)
    )
