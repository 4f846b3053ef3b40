"""Picks, among a submission's files, each lesson's notebook and the files that go with it."""

import posixpath
import re
from dataclasses import dataclass, field

from autograder.disk import Files
from autograder.errors import OverLimit, Ungradable
from autograder.limits import Limits
from autograder.notebook.cells import Cell, read_cells
from autograder.notebook.lesson import Handout, Lesson, Role, mentions
from autograder.notebook.match import Match
from autograder.notebook.submission import unpack

NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)*$", re.IGNORECASE)
COPY_NUMBER = re.compile(r"(?:[ (-]|Copy)(\d{1,3})\)?\.ipynb", re.IGNORECASE)
MOST_NOTEBOOKS = 50


@dataclass
class Choice:
    path: str
    match: Match  # with the files of the child's working folder
    notes: list[str] = field(default_factory=list)
    hit_limit: bool = False  # Another notebook was passed over for its size.


def _parents(name: str) -> set[str]:
    return {name[: slash.start()] for slash in re.finditer("/", name)}


def _files_beside(path: str, files: Files, handout: Handout, cells: list[Cell]) -> Files:
    """The files in and below a notebook's folder. Released ones replace the student's copies."""
    prefix = posixpath.join(posixpath.dirname(path), "")
    code = "\n".join(cell.source for cell in cells if cell.kind == "code")
    merged = handout.files_for(code)
    answered = {lesson.file for lesson in handout.lessons if lesson.with_role(Role.ANSWER)}
    folders = set().union(*map(_parents, merged))
    for full_name, content in files.items():
        if not full_name.startswith(prefix):
            continue
        name = full_name.removeprefix(prefix)
        # A zip may hold one name both as a file and as a folder.
        is_taken = name in merged or name in folders or merged.keys() & _parents(name)
        is_needless = NOTEBOOK.search(name) and not mentions(code, name)
        has_answers = name in answered and not is_needless
        if name in handout.editable or has_answers or not (is_taken or is_needless):
            merged[name] = content
            folders |= _parents(name)
    return merged


def _rank(choice: Choice, lesson: Lesson) -> tuple[int, bool, int, int, str]:
    """The most answers win; then the exact name, the fewest folders and the last copy."""
    is_exact = posixpath.basename(choice.path) == lesson.file
    copy = COPY_NUMBER.search(choice.path)
    depth = choice.path.count("/")
    return choice.match.answers_given(), is_exact, -depth, int(copy[1]) if copy else 0, choice.path


def _notebook_paths(files: Files, handout: Handout) -> list[str]:
    paths = sorted(filter(NOTEBOOK.search, files))
    if not paths:
        own = sorted(files.keys() - handout.files.keys())
        paths = [name for name in own if b'"cells"' in files[name][:5000]]
    if len(paths) > MOST_NOTEBOOKS:
        raise Ungradable(f"There are {len(paths)} notebooks; the limit is {MOST_NOTEBOOKS}.")
    return paths


def _best_for(
    lesson: Lesson, notebooks: dict[str, list[Cell]], files: Files, handout: Handout
) -> Choice | None:
    # Notebooks of one assignment may look alike, so one with another's name is left for that one.
    other_names = {other.file for other in handout.lessons if other is not lesson}
    fitting = []
    for path, cells in notebooks.items():
        if posixpath.basename(path) not in other_names:
            match = Match(lesson, cells, _files_beside(path, files, handout, cells))
            if match.belongs():
                fitting.append(Choice(path, match))
    if not fitting:
        return None
    best = max(fitting, key=lambda choice: _rank(choice, lesson))
    if len(fitting) > 1:
        paths = ", ".join(choice.path for choice in fitting[:5])
        best.notes.append(f"Of {len(fitting)} notebooks ({paths}), {best.path} was graded.")
    elif best.path != lesson.file:
        best.notes.append(f"{best.path} was graded as {lesson.file}.")
    return best


def choose(handout: Handout, submitted: Files, limits: Limits) -> dict[str, Choice]:
    """A choice for each lesson that was handed in."""
    files, problems = unpack(submitted, limits)
    notebooks = {}
    for path in _notebook_paths(files, handout):
        try:
            notebooks[path] = read_cells(path, files[path], limits)
        except Ungradable as error:
            problems.append(error)
    hit_limit = any(isinstance(problem, OverLimit) for problem in problems)
    causes = [str(problem) for problem in problems]

    choices: dict[str, Choice] = {}
    for lesson in handout.lessons:
        if choice := _best_for(lesson, notebooks, files, handout):
            # The work is in the file that cannot be read, and this one is as it was released.
            if problems and choice.match.answer_slots and not choice.match.answers_given():
                del notebooks[choice.path]
                continue
            if not choices:
                choice.notes[:0] = causes
            choice.hit_limit = hit_limit
            choices[lesson.name] = choice
            del notebooks[choice.path]

    wanted = [lesson for lesson in handout.lessons if lesson.has_questions or not choices]
    absent = [lesson.name.lower() for lesson in wanted if lesson.name not in choices]
    if not absent:
        return choices
    for path in notebooks:
        if not choices or any(name in path.lower() for name in absent):
            causes.append(f"{path} is not the notebook of {handout.name}: its cells are others.")
    if hit_limit:
        raise OverLimit(" ".join(causes[:3]))
    if causes:
        raise Ungradable(" ".join(causes[:3]))
    if not files:
        raise Ungradable("There is no notebook. The folder has no files (links do not count).")
    if not choices:
        raise Ungradable(f"There is no notebook. Handed in: {', '.join(sorted(files)[:5])}.")
    return choices
