"""Regrading, manual marks, and runs that are killed or overlap."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest
from bank.edits import code
from nbgrader.api import Gradebook, MissingEntry

from autograder.building import sample
from autograder.engine import examiner
from autograder.errors import Refusal
from autograder.operations.build import build
from support import BIN, grade_class, make_course, mistake, run, solved, submit

NAME = "perceptron"
WRONG = solved(predict=mistake(NAME, "predict")[1])


def grade(course):
    batch = grade_class(course)
    return batch.ran, {item.student.id: item for item in batch.grades}


def book(course):
    return Gradebook(f"sqlite:///{course.gradebook}", course.id)


def mark_by_hand(course, student, cell="predict", score=1.5):
    with book(course) as gradebook:
        gradebook.find_grade(cell, NAME, NAME, student).manual_score = score
        gradebook.find_comment("predict-answer", NAME, NAME, student).manual_comment = "Nearly."
        gradebook.db.commit()


def edit(course, file, change):
    path = course.source(NAME) / file
    text = path.read_text()
    assert change(text) != text
    path.write_text(change(text))


def edit_cells(course, change):
    def whole(text):
        tree = json.loads(text)
        change({cell["id"]: cell for cell in tree["cells"]}, tree["cells"])
        return json.dumps(tree)

    edit(course, f"{NAME}.ipynb", whole)


def test_only_what_changed_runs_again(course):
    for student in "abc":
        submit(course, student, NAME, WRONG)
    assert grade(course)[0] == 3
    assert grade(course)[0] == 0
    submit(course, "b", NAME, solved())
    ran, found = grade(course)
    assert (ran, [item.total for item in found.values()]) == (1, [8, 10, 8])
    with book(course) as gradebook:
        gradebook.remove_submission(NAME, "a")
    ran, found = grade(course)
    assert (ran, [item.total for item in found.values()]) == (0, [8, 10, 8])
    with book(course) as gradebook:
        assert gradebook.find_submission(NAME, "a").score == 8


def test_a_manual_mark_survives_and_is_flagged_only_if_its_answer_changed(course):
    for student in "ab":
        submit(course, student, NAME, WRONG)
    grade(course)
    for student in "ab":
        mark_by_hand(course, student)
    submit(course, "a", NAME, solved(predict=mistake(NAME, "predict")[1], sign_eta="sign_eta = 1"))
    submit(course, "b", NAME, solved(predict=mistake(NAME, "predict", 1)[1]))
    _, found = grade(course)
    assert (found["a"].total, found["a"].reviews) == (8.5, ())
    assert (found["b"].total, [item.grade_id for item in found["b"].reviews]) == (
        9.5,
        ["predict", "predict-answer"],
    )
    with book(course) as gradebook:
        notebooks = [gradebook.find_submission_notebook(NAME, NAME, student) for student in "ab"]
        assert [item.needs_manual_grade for item in notebooks] == [False, True]
        assert gradebook.find_comment("predict-answer", NAME, NAME, "b").comment == "Nearly."


def test_a_changed_assignment_keeps_every_manual_mark(course):
    submit(course, "a", NAME, WRONG)
    grade(course)
    mark_by_hand(course, "a", "train", 2.5)

    def more(by_id, cells):
        by_id["predict"]["metadata"]["nbgrader"]["points"] = 4
        for old, source in (("sign_eta-answer", "epochs = 4"), ("sign_eta", 'check("epochs")')):
            new = old.replace("sign_eta", "epochs")
            marking = {**by_id[old]["metadata"]["nbgrader"], "grade_id": new}
            cells.append({**code(source), "id": new, "metadata": {"nbgrader": marking}})

    edit_cells(course, more)
    edit(
        course,
        "checks.py",
        lambda text: text.replace("points=2)\ndef predict", "points=4)\ndef predict"),
    )
    edit(
        course,
        "checks.py",
        lambda text: text + '\nepochs = short_answer("epochs", "Epochs", points=1)\n',
    )
    edit(
        course,
        "checks.py",
        lambda text: text.replace("threshold=float(a + b)", "threshold=float(a + b) + 0.1"),
    )
    ran, found = grade(course)
    assert (ran, found["a"].total, found["a"].maximum, found["a"].reviews) == (1, 11.5, 13, ())
    with book(course) as gradebook:
        submission = gradebook.find_submission(NAME, "a")
        assert (submission.score, submission.max_score) == (11.5, 13)
        assert gradebook.find_comment("predict-answer", NAME, NAME, "a").comment == "Nearly."


def test_a_cell_with_a_manual_mark_is_not_removed(course):
    submit(course, "a", NAME, WRONG)
    grade(course)
    mark_by_hand(course, "a", "why-xor")
    edit_cells(course, lambda by_id, cells: cells.remove(by_id["why-xor"]))
    before = course.gradebook.read_bytes()
    with pytest.raises(Refusal, match="`why-xor`.*would be lost"):
        build(course, NAME)
    assert course.gradebook.read_bytes() == before


def test_a_written_answer_with_points_holds_the_total_back(course):
    edit_cells(
        course, lambda by_id, cells: by_id["why-xor"]["metadata"]["nbgrader"].update(points=2)
    )
    submit(course, "a", NAME, solved())
    submit(
        course,
        "b",
        NAME,
        {"cells": [cell for cell in solved()["cells"] if cell["id"] != "why-xor"]},
    )
    _, found = grade(course)
    assert [(item.status, item.total) for item in found.values()] == [
        ("awaiting a mark", None),
        ("graded", 10),
    ]
    mark_by_hand(course, "a", "why-xor", 1)
    assert grade(course)[1]["a"].total == 11


def test_an_unreadable_resubmission_takes_back_the_old_mark_and_keeps_manual_ones(course):
    for student in "ab":
        submit(course, student, NAME, solved())
    grade(course)
    mark_by_hand(course, "b")
    for student in "ab":
        submit(course, student, NAME, b"%PDF")
    assert [(item.status, item.total) for item in grade(course)[1].values()] == [
        ("could not grade", None)
    ] * 2
    with book(course) as gradebook, pytest.raises(MissingEntry):
        gradebook.find_submission(NAME, "a")
    submit(course, "b", NAME, solved())
    assert grade(course)[1]["b"].total == 9.5


def test_a_fault_of_the_grader_is_no_zero_and_is_tried_again(course, monkeypatch):
    submit(course, "a", NAME, solved())
    with monkeypatch.context() as patch:
        patch.setattr(examiner.Examiner, "examine", lambda *arguments: 1 / 0)
        standing = grade(course)[1]["a"]
    assert standing.status == "grader fault" and "The grader failed" in standing.cause
    assert grade(course)[1]["a"].total == 10


def everything(course):
    with book(course) as gradebook:
        grades = {
            (item.student_id, grade.name): (
                grade.auto_score,
                grade.manual_score,
                grade.needs_manual_grade,
            )
            for item in gradebook.assignment_submissions(NAME)
            for grade in item.notebooks[0].grades
        }
    pages = {
        path.relative_to(course.root): path.read_bytes()
        for path in course.feedback().rglob("*.html")
    }
    return grades, pages


def class_with_a_manual_mark(folder, size):
    course = make_course(folder, NAME)
    submit(course, "sample-02", NAME, WRONG)
    grade(course)
    mark_by_hand(course, "sample-02")
    worked = (course.solutions(NAME) / f"{NAME}.ipynb").read_bytes()
    for student, notebook in sample.sample_class(build(course, NAME), worked, size):
        submit(course, student, NAME, notebook)
    return course


def start(course, *arguments, **options):
    command = [BIN / "set16", "grade", *arguments]
    output = dict(stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return subprocess.Popen(command, cwd=course.root, start_new_session=True, **output, **options)


def descendants(process):
    try:
        return psutil.Process(process.pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_run_killed_at_twenty_random_moments_ends_as_an_undisturbed_one(tmp_path):
    calm, troubled = (
        class_with_a_manual_mark(tmp_path / name, 12) for name in ("calm", "troubled")
    )
    run(calm, "set16", "grade")
    rng = random.Random(16)
    for round in range(20):
        # Moments count from the start of a part of the run, so they fall within it on any machine.
        began = time.time()
        with start(troubled, "--force", "-j2") as process:
            processes = rng.choice([1, 3, 4, 4, 4])
            wait_until(lambda: len(descendants(process)) >= processes or process.poll() is not None)  # noqa: B023
            time.sleep(rng.uniform(0, 0.4 * min(time.time() - began, 3)) * (processes == 4))
            family = descendants(process)
            if process.poll() is None:
                how = [
                    (os.kill, signal.SIGKILL),
                    (os.killpg, signal.SIGKILL),
                    (os.killpg, signal.SIGINT),
                ][round % 3]
                how[0](process.pid, how[1])
            assert "Traceback" not in process.communicate()[1]
        wait_until(lambda: not any(map(is_running, family)))  # noqa: B023
    run(troubled, "set16", "grade")
    grades, pages = everything(troubled)
    assert (grades, pages) == everything(calm)
    assert len(pages) == 12 and grades["sample-02", "predict"][1] == 1.5


def test_two_runs_at_once_and_a_full_disk(tmp_path):
    calm, troubled = (class_with_a_manual_mark(tmp_path / name, 6) for name in ("calm", "troubled"))
    run(calm, "set16", "grade")
    # No file may grow past 60 kB, which the notebooks with pictures and the gradebook do.
    with start(
        troubled, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
    ) as process:
        message = process.communicate()[1]
    assert process.returncode == 1 and len(message.splitlines()) == 1, message
    with book(troubled) as formgrader:
        assert formgrader.students
        with start(troubled) as first, start(troubled) as second:
            assert (first.wait(), second.wait()) == (0, 0)
    assert everything(troubled) == everything(calm)
