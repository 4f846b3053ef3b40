"""Work that is handed in for a group is each member's."""

import zipfile

import pytest

from autograder.cli.handing import show_collect
from autograder.course.attempts import Collected
from autograder.errors import Refusal
from autograder.operations.feedback import return_as_zip
from support import page_of
from support.platforms import (
    BLANK,
    CANVAS,
    NAME,
    RIGHT,
    collect,
    enrol,
    filled,
    grade,
    mark_by_hand,
    totals,
    work,
    zipped,
)
from support.stock import by_hand, gradebook

ROSTER = """id,name,email,lms_user_id,Group
sample_01,Sample One,one@example.org,40117,Group 1
sample_02,Sample Two,two@example.org,40118,Group 1
sample_03,Sample Three,three@example.org,40119,Group 2
"""
SHEET = """Identifier,Full name,Email address,Status,Group,Grade,Maximum grade,\
Last modified (submission)
Participant 12,Sample One,one@example.org,Submitted,{0},,10.00,"Monday, 9 March 2026, 4:07 PM"
Participant 13,Sample Two,two@example.org,Submitted,{0},,10.00,"Monday, 9 March 2026, 4:07 PM"
Participant 7,Sample Three,three@example.org,No submission,Group 2,,10.00,-
"""
SHARED = {"sample_01": "10", "sample_02": "10", "sample_03": ""}
FILES = [
    "group1_40118_880231_perceptron.ipynb",
    "group_1_40118_880231_perceptron.ipynb",
    "Group 1_7_assignsubmission_file/perceptron.ipynb",
    "Perceptron_Group 1_attempt_2026-03-09-16-07-42_perceptron.ipynb",
    "555-2557369 - Group 1 - Sep 24, 2024 926 PM - perceptron.ipynb",
    "Group 1.ipynb",
    "sample_01_sample_02.ipynb",
    "Perceptron - sample_02 and Sample_01.ipynb",
]


@pytest.mark.parametrize("file", FILES)
def test_each_member_has_the_mark_and_the_page(course, file):
    enrol(course, ROSTER)
    assert list(collect(course, {file: RIGHT}).groups.values()) == [["sample_01", "sample_02"]]
    grade(course)
    assert totals(course) == SHARED and "Sample Two" in page_of(course, "sample_02")
    assert set(collect(course, {file: RIGHT}).outcomes.values()) == {Collected.UNCHANGED}
    assert set(collect(course, {file: BLANK}).outcomes.values()) == {Collected.REPLACED}


@pytest.mark.parametrize("file", FILES)
def test_a_group_that_was_taken_for_a_student_hands_on_its_marks(course, file):
    collect(course, {file: RIGHT})
    grade(course)
    mark_by_hand(course, *work(course), manual_score=0.5)
    enrol(course, ROSTER)
    collect(course, {file: RIGHT})
    grade(course)
    assert totals(course) == {"sample_01": "8.5", "sample_02": "8.5", "sample_03": ""}


def test_a_canvas_group_gets_one_reply_and_a_mark_in_each_row(course, tmp_path):
    enrol(course, ROSTER)
    collect(course, {FILES[0]: RIGHT})
    grade(course)
    assert filled(course, CANVAS).count(",50.00,") == 3
    assert return_as_zip(course, NAME, tmp_path / "back.zip").unsent == ["sample_01"]
    assert zipfile.ZipFile(tmp_path / "back.zip").namelist() == [FILES[0]]


@pytest.mark.parametrize("folder", ["Group 1_7", "Default group"])
def test_moodles_worksheet_names_the_members(course, tmp_path, folder):
    sheet = SHEET.format(folder.removesuffix("_7"))
    collect(course, {f"{folder}_assignsubmission_file/perceptron.ipynb": RIGHT}, sheet)
    grade(course)
    assert totals(course) == {"one@example.org": "10", "two@example.org": "10"}
    assert filled(course, sheet) == sheet.replace(',,10.00,"', ',10.00,10.00,"')
    return_as_zip(course, NAME, tmp_path / "back.zip")
    assert zipfile.ZipFile(tmp_path / "back.zip").namelist() == [
        f"Sample {who}_assignsubmission_file/perceptron.html" for who in ("One_12", "Two_13")
    ]


@pytest.mark.parametrize("order", ["together", "own first", "group first"])
def test_a_groups_work_never_replaces_a_members_own(course, capsys, order):
    enrol(course, ROSTER)
    own, shared = {"sample_01.ipynb": "own"}, {"sample_01_sample_02.ipynb": "shared"}
    turns = {"together": [own | shared], "own first": [own, shared], "group first": [shared, own]}
    for files in [*turns[order], shared]:
        show_collect(course, NAME, zipped(course, files), None)
    found = {student: files["perceptron.ipynb"] for student, files in work(course).items()}
    assert found == {"sample_01": b"own", "sample_02": b"shared"}
    assert "still counts; this is only in .attempts (1): sample_01" in capsys.readouterr().out


def test_a_members_own_work_is_shared_only_when_asked_for(course):
    files = {"onesample_40117_880231_perceptron.ipynb": RIGHT}
    with pytest.raises(Refusal, match="no groups"):
        collect(course, files, for_groups=True)
    enrol(course, ROSTER)
    assert collect(course, files).left_out == ["sample_02"] and list(work(course)) == ["sample_01"]
    collect(course, files, for_groups=True)
    grade(course)
    assert totals(course) == SHARED


def test_nobody_joins_a_group_by_taking_its_name(course):
    enrol(course, ROSTER)
    collect(course, {"group1_40119_880231_perceptron.ipynb": RIGHT})
    assert list(work(course)) == ["sample_03"]


def test_a_manual_mark_is_given_once_for_the_group(course):
    enrol(course, ROSTER)
    collect(course, {"sample_01_sample_02_sample_03.ipynb": RIGHT})
    grade(course)
    mark_by_hand(course, "sample_02", manual_score=0.5)
    by_hand(course, "sample_02", "predict-answer", manual_comment="Well shared.")
    assert set(totals(course).values()) == {"8.5"} and "Well shared." in page_of(
        course, "sample_01"
    )
    with gradebook(course) as book:
        assert book.find_submission(NAME, "sample_01").score == 8.5
    mark_by_hand(course, "sample_03", manual_score=1)
    assert totals(course) == {"sample_01": "", "sample_02": "8.5", "sample_03": "9"}
    for student in ("sample_02", "sample_03"):
        mark_by_hand(course, student, manual_score=None)
    assert set(totals(course).values()) == {"10"}


def test_a_groups_manual_mark_outlasts_the_member_on_whom_it_was_given(course):
    enrol(course, ROSTER)
    collect(course, {"sample_01_sample_02.ipynb": RIGHT})
    grade(course)
    mark_by_hand(course, "sample_01", manual_score=0.5)
    collect(course, {"sample_01.ipynb": BLANK})
    grade(course)
    assert totals(course)["sample_02"] == "8.5"


def test_a_worksheets_groups_are_remembered(course):
    path = "Group 1_7_assignsubmission_file/perceptron.ipynb"
    collect(course, {path: BLANK}, SHEET.format("Group 1"))
    collect(course, {path: RIGHT})
    grade(course)
    assert totals(course) == {"one@example.org": "10", "two@example.org": "10"}
    assert filled(course, SHEET.format("Group 1")).count(",10.00,10.00,") == 2


def test_a_new_roster_moves_a_member_only_with_new_work(course):
    enrol(course, ROSTER)
    collect(course, {"Group 1.ipynb": "1", "Group 2.ipynb": "2"})
    enrol(course, ROSTER.replace("40118,Group 1", "40118,Group 2"))
    for files, expected in (({"Group 2.ipynb": "2"}, b"1"), ({"Group 2.ipynb": "new"}, b"new")):
        collect(course, files)
        assert work(course)["sample_02"]["perceptron.ipynb"] == expected
