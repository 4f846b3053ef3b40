"""A course that format 1 stored in mid-term. data/make_format_1.py says what happened in it."""

import json
import zipfile
from pathlib import Path

import pytest

from autograder.assignment.reference import solution
from autograder.building.sample import filled_in
from autograder.errors import Refusal
from autograder.operations.build import build
from autograder.operations.due import due
from autograder.operations.export import export
from autograder.operations.feedback import return_as_zip
from autograder.settings import Course
from support import edit_source, exported_rows, files_in, grade_class, grades, submit
from support.stock import by_hand, gradebook, nbgrader

NAME = "perceptron"


@pytest.fixture
def course(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("data") / "format-1.zip") as archive:
        archive.extractall(tmp_path / "course")
    return Course.open(tmp_path / "course")


@pytest.mark.parametrize("is_built_first", [False, True])
def test_it_gives_the_same_exports_with_no_regrade(course, tmp_path, is_built_first):
    submitted = files_in(course.submitted())
    for name in (NAME, "sums"):
        if is_built_first:
            build(course, name)
        export(course, name, tmp_path / "new.csv")
        assert (tmp_path / "new.csv").read_bytes() == (course.root / f"{name}.csv").read_bytes()
    nbgrader(course, "export", "--to", tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_bytes() == (course.root / "grades.csv").read_bytes()
    assert files_in(course.submitted()).items() >= submitted.items()
    assert len(list(course.submitted().glob("*/.attempts/perceptron/*/*.ipynb"))) == 2
    assert list(due(course, NAME).deadlines.register.extensions) == ["sample-05"]
    assert not (course.root / "set-aside").exists()


def test_its_feedback_goes_out_with_no_regrade(course, tmp_path):
    done = return_as_zip(course, NAME, tmp_path / "feedback.zip")
    assert [item.student.id for item in done.held_back] == ["sample-08"] and len(done.sent) == 7
    page = zipfile.ZipFile(tmp_path / "feedback.zip").read("two_40102_880002_perceptron.ipynb")
    for part in (b"9.5 / 10", b"Look at ties.", b"A tie gives 0", b"Automatic check"):
        assert part in page


def test_the_term_goes_on(course):
    before = exported_rows(course)
    handed_out = (course.release(NAME) / f"{NAME}.ipynb").read_bytes()
    lesson = build(course, NAME, worked=True).assignment.lessons[0]
    right = filled_in(handed_out, solution(lesson))
    submit(course, "sample-09", NAME, right)
    submit(course, "sample-02", NAME, right)
    assert [item.after.student.id for item in grade_class(course).changes] == [
        "sample-02",
        "sample-08",
    ]
    grade_class(course, force=True)
    after = exported_rows(course)
    assert {student: after[student]["total"] for student in ("sample-08", "sample-09")} == {
        "sample-08": "10",
        "sample-09": "10",
    }
    assert [review.grade_id for review in grades(course)["sample-02"].reviews] == [
        "predict",
        "predict-answer",
    ]
    for student in before.keys() - {"sample-02", "sample-08", "sample-09"}:
        assert after[student] == before[student]
    assert not (course.root / "set-aside").exists()

    by_hand(course, "sample-03", "predict", needs_manual_grade=False)
    assert exported_rows(course)["sample-03"]["note"] == ""
    with gradebook(course) as book:
        assert not book.find_submission_notebook(NAME, NAME, "sample-03").flagged


def test_marks_that_were_stale_before_the_upgrade_stay_so(course):
    edit_source(course, "checks.py", "float(a + b)", "float(a + b) + 0.125")
    assert {row["total"] for row in exported_rows(course).values()} == {""}


def test_a_resubmission_flags_no_mark_whose_answer_is_the_same(course):
    path = course.submitted("sample-02", NAME) / f"{NAME}.ipynb"
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    grade_class(course)
    assert not grades(course)["sample-02"].reviews


def test_a_gradebook_that_was_lost_before_the_upgrade_is_refused(course):
    course.gradebook.write_bytes(b"")
    nbgrader(course, "db", "student", "list")
    with pytest.raises(Refusal, match="backup"):
        grade_class(course)


def test_a_later_format_is_refused(course):
    exported_rows(course)
    with gradebook(course) as book:
        book.db.connection().exec_driver_sql("UPDATE set16_meta SET value = 3 WHERE key = 'format'")
        book.db.commit()
    with pytest.raises(Refusal, match="newer Set 16"):
        exported_rows(course)
