"""Any collect can be put right."""

import pytest

from autograder.course.attempts import Collected
from autograder.errors import Refusal
from autograder.operations.attempts import attempts, undo_collect
from autograder.operations.due import due
from support import as_bytes, configure, files_in, make_course, run, solved
from support.platforms import (
    BLANK,
    NAME,
    RIGHT,
    collect,
    grade,
    mark_by_hand,
    marks,
    students,
    totals,
    work,
    zipped,
)

OURS = {f"s{n}_4011{n}_88023{n}_perceptron.ipynb": RIGHT for n in (1, 2)}
OTHERS = {f"s{n}_4011{n}_99023{n}_work.ipynb": as_bytes(solved("backprop")) for n in (1, 2, 3)}


def test_another_assignments_download_is_noticed(course, tmp_path):
    both = make_course(tmp_path / "both", NAME, "backprop")
    for place, named in ((both, "`set16 collect backprop`"), (course, "another assignment")):
        collect(place, OURS)
        before = files_in(place.submitted())
        with pytest.raises(Refusal, match=named):
            collect(place, OTHERS)
        assert files_in(place.submitted()) == before
    one_slip = {**OURS, "s3_40113_990233_work.ipynb": as_bytes(solved("backprop"))}
    assert collect(course, one_slip).whose_work_is(Collected.NEW) == ["40113"]


def test_a_wrong_download_that_was_forced_is_undone_or_collected_over(course):
    collect(course, OURS)
    grade(course)
    mark_by_hand(course, "40111", manual_score=1)
    before = marks(course)
    collect(course, OTHERS, force=True)
    grade(course)
    assert undo_collect(course, NAME) == ["40111", "40112", "40113"]
    grade(course)
    assert marks(course) == before and list(students(course)) == ["40111", "40112"]
    assert list(course.root.glob("set-aside/submitted/40113/.attempts/*/*/work.ipynb"))
    with pytest.raises(Refusal, match="no collect"):
        undo_collect(course, NAME)

    collect(course, OTHERS, force=True)
    collect(course, OURS)
    grade(course)
    assert totals(course) == {"40111": "9", "40112": "10", "40113": ""}


def test_the_instructor_chooses_the_attempt_that_counts(course):
    course = configure(course, "c.Deadlines.percent = 50")
    due(course, NAME, "2026-03-08 12:00 Europe/Berlin")
    path = "Perceptron_s1_attempt_2026-03-0{}-16-07-42_perceptron.ipynb".format
    files = {path(7): RIGHT, path(9): BLANK}
    collect(course, files)
    listed = run(course, "set16", "attempts", NAME, "s1")
    assert "1: Sat 2026-03-07 16:07" in listed and "2 (counts): Mon 2026-03-09" in listed
    assert "1 (counts)" in run(course, "set16", "attempts", NAME, "S1", "--use", "1")
    grade(course)
    assert totals(course) == {"s1": "10"}

    for download in (files, {**files, path(8): RIGHT + b" "}):
        assert collect(course, download).outcomes == {"s1": Collected.NOT_CHOSEN}
    assert [item.kept.counts for item in attempts(course, NAME, "s1")] == [True, False, False]
    attempts(course, NAME, "s1", "3")
    grade(course)
    assert totals(course) == {"s1": "5"}

    assert [item.kept.number for item in attempts(course, NAME, "s1", "none")] == [1, 2, 3]
    collect(course, files)
    assert marks(course)["s1"]["status"] == "missing"
    assert "Choose from: 1, 2, 3, none" in run(
        course, "set16", "attempts", NAME, "s1", "--use", "9", status=1
    )
    run(course, "set16", "collect", NAME, zipped(course, files), "--force")
    assert work(course)["s1"]["perceptron.ipynb"] == BLANK
    assert "(1): s1" in run(course, "set16", "collect", NAME, "--undo") and not work(course)


def test_canvass_late_flag_goes_with_the_attempt(course):
    course = configure(course, "c.Deadlines.percent = 50")
    collect(course, {"s_40117_880231_perceptron.ipynb": RIGHT})
    collect(course, {"s_LATE_40117_880900_perceptron.ipynb": RIGHT + b" "})
    for use, total in (("1", "10"), ("2", "5")):
        attempts(course, NAME, "40117", use)
        grade(course)
        assert totals(course) == {"40117": total}
