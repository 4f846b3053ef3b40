"""Picks, among a submission's files, the notebook for each lesson and the files that go with it."""

import posixpath
import re
from dataclasses import dataclass

from autograder.errors import Ungradable
from autograder.limits import Limits
from autograder.notebooks.cells import read_cells
from autograder.notebooks.files import Files, unpack
from autograder.notebooks.lesson import Assignment, Lesson, Role
from autograder.notebooks.match import Match

NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)*$", re.IGNORECASE)
MOST_NOTEBOOKS = 50


@dataclass(frozen=True)
class Choice:
    match: Match
    files: Files  # the child's working folder
    notes: list[str]


def _beside(path: str, files: Files, assignment: Assignment) -> Files:
    """The files in and below a notebook's folder, with the released ones in place of the student's copies."""
    prefix = posixpath.join(posixpath.dirname(path), "")
    own = {name.removeprefix(prefix): data for name, data in files.items() if name.startswith(prefix)}
    merged = {**assignment.files, **{name: own[name] for name in assignment.editable if name in own}}
    folders = {folder for name in merged for folder in _parents(name)}
    for name, data in own.items():
        # A zip may hold one name both as a file and as a folder.
        if not (NOTEBOOK.search(name) or name in merged or name in folders or merged.keys() & _parents(name)):
            merged[name] = data
            folders |= _parents(name)
    return merged


def _parents(name: str) -> set[str]:
    return {name[: slash.start()] for slash in re.finditer("/", name)}


def _rank(path: str, match: Match, lesson: Lesson) -> tuple[bool, int, int, int, str]:
    """The exact name wins; then the most answers; then the fewest folders; then the last copy, such as `(2)`."""
    answers = sum(part.role is Role.ANSWER and index in match.cell_of for index, part in enumerate(lesson.parts))
    copy = re.search(r"(?:[ (-]|Copy)(\d{1,3})\)?\.ipynb", path, re.IGNORECASE)
    exact = posixpath.basename(path) == f"{lesson.name}.ipynb"
    return exact, answers, -path.count("/"), int(copy[1]) if copy else 0, path


def choose(assignment: Assignment, submitted: Files, limits: Limits) -> dict[str, Choice]:
    """A choice for each lesson that was handed in."""
    files, problems = unpack(submitted, limits)
    paths = sorted(filter(NOTEBOOK.search, files)) or [
        name for name in sorted(files) if b'"cells"' in files[name][:5000] and name not in assignment.files
    ]
    if len(paths) > MOST_NOTEBOOKS:
        raise Ungradable(f"There are {len(paths)} notebooks; the limit is {MOST_NOTEBOOKS}.")
    notebooks = {}
    for path in paths:
        try:
            notebooks[path] = read_cells(path, files[path], limits)
        except Ungradable as error:
            problems.append(str(error))

    choices: dict[str, Choice] = {}
    for lesson in assignment.lessons:
        # Notebooks of one assignment may look alike, so one that bears another's name is left for that one.
        others = {f"{other.name}.ipynb" for other in assignment.lessons if other is not lesson}
        folders = {
            path: _beside(path, files, assignment) for path in notebooks if posixpath.basename(path) not in others
        }
        matches = {path: Match(lesson, notebooks[path], folder) for path, folder in folders.items()}
        if fitting := [path for path, match in matches.items() if match.belongs()]:
            path = max(fitting, key=lambda path: _rank(path, matches[path], lesson))
            notes = [] if choices else list(problems)
            if len(fitting) > 1:
                notes.append(f"Of {len(fitting)} notebooks ({', '.join(fitting[:5])}), {path} was graded.")
            elif path != f"{lesson.name}.ipynb":
                notes.append(f"{path} was graded as {lesson.name}.ipynb.")
            choices[lesson.name] = Choice(matches[path], folders[path], notes)
            del notebooks[path]

    if len(choices) < len(assignment.lessons):
        spare = [path for path in notebooks if not choices or _is_named_for(path, assignment, choices)]
        problems += [f"{path} is not the notebook of {assignment.name}: its cells are others." for path in spare]
        if problems or not choices:
            handed_in = (
                f"Handed in: {', '.join(sorted(files)[:5])}."
                if files
                else "The folder has no files (links do not count)."
            )
            raise Ungradable(" ".join(problems[:3]) or f"There is no notebook. {handed_in}")
    return choices


def _is_named_for(path: str, assignment: Assignment, found: dict[str, Choice]) -> bool:
    return any(lesson.name.lower() in path.lower() for lesson in assignment.lessons if lesson.name not in found)
