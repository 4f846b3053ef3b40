"""nbgrader's own commands, run in this process, and small assignments of its ordinary kind."""

import contextlib
import csv
import io
import json
import os
import shutil
import sys
from unittest.mock import patch

from jupyter_core.application import NoStart
from nbgrader.api import Gradebook
from nbgrader.apps.api import NbGraderAPI
from nbgrader.apps.nbgraderapp import NbGraderApp
from nbgrader.coursedir import CourseDirectory
from nbgrader.validator import Validator

from autograder.settings import Course
from support import BIN, ROOT

ADOPT = "from autograder.config import configure\nconfigure(c, __file__)\n"
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
DOT += "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
PASTED = {"dot.png": {"image/png": DOT}}  # a cell's attachments
ROLES = {
    "given": {"locked": True},
    "answer": {"solution": True},
    "test": {"grade": True, "locked": True},
    "manual": {"grade": True, "solution": True},
    "task": {"task": True, "locked": True},
}


def jupyter_folders(home):
    """An environment in which Jupyter reads and writes nothing of the person who runs the tests."""
    home.mkdir(exist_ok=True)
    folders = {
        f"JUPYTER_{kind}_DIR": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    return {
        **folders,
        "IPYTHONDIR": str(home / "ipython"),
        "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}",
    }


def _root(folder):
    return folder.root if isinstance(folder, Course) else folder


def nbgrader(folder, *arguments, status=0):
    """Runs a command as `nbgrader` does, without its seconds of imports. Gives its output."""
    folder, output, code = _root(folder), io.StringIO(), 0
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stderr(output),
        contextlib.redirect_stdout(output),
        patch.dict(os.environ, jupyter_folders(folder.parent / "jupyter")),
        patch.object(Validator, "stream", output),
        patch.object(sys, "path", sys.path.copy()),
        patch.object(sys, "excepthook", sys.excepthook),
    ):
        app = NbGraderApp.instance()
        try:
            app.initialize([str(argument) for argument in arguments])
            app.start()
        except NoStart:  # How an application says that its subcommand has run.
            pass
        except SystemExit as error:
            code = error.code or 0
        finally:
            app.reset()
    assert code == status, output.getvalue()
    return output.getvalue()


def gradebook(folder):
    return Gradebook(f"sqlite:///{_root(folder) / 'gradebook.db'}", "set16")


def stored(folder, name):
    """Each student's automatic marks, by cell, as nbgrader's API reads them."""
    with gradebook(folder) as book:
        return {
            submission.student_id: {
                grade.name: grade.auto_score
                for notebook in submission.notebooks
                for grade in notebook.grades
            }
            for submission in book.assignment_submissions(name)
        }


def exported(folder, *options):
    """The rows of `nbgrader export`, by assignment and student."""
    nbgrader(folder, "export", *options)
    with (_root(folder) / "grades.csv").open(newline="", encoding="utf-8-sig") as file:
        return {(row["assignment"], row["student_id"]): row for row in csv.DictReader(file)}


def cell(role, grade_id, source, points=None, kind="code"):
    marking = {"grade": False, "solution": False, "locked": False, "task": False, **ROLES[role]}
    marking |= {
        "grade_id": grade_id,
        "schema_version": 3,
        **({} if points is None else {"points": points}),
    }
    run = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {
        "cell_type": kind,
        "id": grade_id,
        "metadata": {"nbgrader": marking},
        "source": source,
        **run,
    }


def answer(grade_id, signature, body):
    return cell(
        "answer",
        grade_id,
        f"def {signature}:\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION",
    )


def save(path, cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps(
            {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
        )
    )


def stock_course(folder, *settings):
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["c = get_config()", "c.CourseDirectory.course_id = 'set16'", *settings, ""]
    (folder / "nbgrader_config.py").write_text("\n".join(lines))
    shutil.copy(ROOT / "gradebook.db", folder)  # To make one takes nbgrader seconds.
    return folder


def adopt(folder):
    with (folder / "nbgrader_config.py").open("a") as file:
        file.write(ADOPT)
    return Course.open(folder)


def formgrader_api(course):
    """nbgrader's API as Formgrader has it."""
    config = Course.open(course.root).config  # With nbgrader imported, this points it at Set 16.
    return NbGraderAPI(CourseDirectory(config=config), config=config)


def by_hand(course, student, grade_id, name="perceptron", **values):
    """Enters a mark, extra credit or `manual_comment` through nbgrader's own gradebook."""
    with gradebook(course) as book:
        find = book.find_comment if "manual_comment" in values else book.find_grade
        row = find(grade_id, name, name, student)
        for key, value in values.items():
            setattr(row, key, value)
        book.db.commit()
