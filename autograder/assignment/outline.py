"""As much of an assignment as marks, pages and exports need. It holds no code or solution."""

from dataclasses import dataclass, field

from autograder.assignment.source import Source, is_question, points_given
from autograder.notebook.lesson import Role, role_of

CellKey = tuple[str, str]  # notebook, grade id


@dataclass(frozen=True)
class Question:
    """An answer, test or task cell."""

    notebook: str
    grade_id: str
    role: Role
    is_code: bool
    points: float | None  # None for an answer that is marked through the tests below it
    answer_id: str  # the grade id of the answer or task that it is about

    @property
    def key(self) -> CellKey:
        return self.notebook, self.grade_id


@dataclass(frozen=True)
class Outline:
    name: str
    notebooks: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    digests: dict[str, str] = field(default_factory=dict)  # of what decides marks
    problem: str = ""  # why the source cannot be read, in which case the rest is empty

    @property
    def points(self) -> float:
        return sum(question.points or 0 for question in self.questions)


def outline_of(source: Source) -> Outline:
    notebooks, questions = [], []
    for file in source.notebooks:
        notebook, answer_id = file.removesuffix(".ipynb"), ""
        notebooks.append(notebook)
        for cell in filter(is_question, source.cells(file)):
            grade_id, role = cell["metadata"]["nbgrader"].get("grade_id", ""), role_of(cell)
            if role is not Role.TEST:
                answer_id = grade_id
            is_code, points = cell["cell_type"] == "code", points_given(cell)
            questions.append(Question(notebook, grade_id, role, is_code, points, answer_id))
    return Outline(source.name, tuple(notebooks), tuple(questions), source.digests)
