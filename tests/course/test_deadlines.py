from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from nbgrader import api

from autograder.course import times
from autograder.errors import Refusal
from autograder.operations import collect as collecting
from autograder.operations.due import due
from autograder.operations.roster import import_roster
from support import configure, submit
from support.platforms import FULL, MOODLE, NAME, RIGHT, grade, mark_by_hand, marks, saved, zipped

pytestmark = pytest.mark.xdist_group("platforms-nbgrader")
DUE = "2026-03-09 23:59 America/New_York"  # 03:59 on the 10th in UTC


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2026-03-09T23:59:00Z", "2026-03-09 23:59"),
        ("2026-03-09 23:59 -0800", "2026-03-10 07:59"),
        ("2026-03-09 23:59+01:00", "2026-03-09 22:59"),
        ("2026-03-09 23:59 UTC+2", "2026-03-09 21:59"),
        ("2026-03-09 23:59 GMT", "2026-03-09 23:59"),
        ("March 7, 2026 11:59 PM America/New_York", "2026-03-08 04:59"),
        ("March 8, 2026 11:59 PM America/New_York", "2026-03-09 03:59"),
        ("2026-11-01 01:30 -0500 America/New_York", "2026-11-01 06:30"),
        ("2026-11-01 01:30 EDT", "2026-11-01 05:30"),
        ("25/03/2026 5pm CET", "2026-03-25 16:00"),
        ("2026-01-09 12:00 AM PST", "2026-01-09 08:00"),
    ],
)
def test_the_right_instant(text, utc):
    assert times.read(text, None) == datetime.fromisoformat(utc)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2026-03-09 23:59", "no time zone"),
        ("2026-03-09 UTC", "not a date|needs a year"),
        ("March 9 23:59 UTC", "needs a year"),
        ("03/04/2026 12:00 UTC", "04 March or 03 April"),
        ("2026-03-08 02:30 America/New_York", "never happens"),
        ("2026-11-01 01:30 America/New_York", "happens twice"),
        ("2026-07-01 12:00 PST", "not one clear zone"),
        ("2026-01-01 12:00 IST", "not one clear zone"),
        ("2026-01-01 12:00 Mars/Olympus", "no time zone called"),
        ("2026-01-01 12:00 +9999", "not a date"),
        ("soon", "not a date"),
    ],
)
def test_an_unclear_time_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        times.read(text, None)


def test_the_course_zone_settles_what_it_can():
    for text in ("2026-01-01 12:00 IST", "2026-01-01 12:00"):
        assert times.read(text, ZoneInfo("Asia/Kolkata")) == datetime(2026, 1, 1, 6, 30)


def totals(course):
    return {
        student: float(row["total"]) if row["total"] else None
        for student, row in marks(course).items()
    }


@pytest.mark.parametrize(
    ("policy", "shares"),
    [
        ("", (1, 1, 1)),
        ("c.Deadlines.percent = 25", (1, 0.75, 0.75)),
        ("c.Deadlines.percent_per_day = 10", (1, 0.9, 0.7)),
        ("c.Deadlines.percent_per_day = 50; c.Deadlines.grace_minutes = 5", (1, 1, 0)),
        ("c.LateSubmissionPlugin.penalty_method = 'zero'", (1, 0, 0)),
        ("c.AssignLatePenalties.plugin_class = 'half_off.Half'", (1, 0.5, 0.5)),
    ],
)
def test_late_policies(course, policy, shares):
    (course.root / "half_off.py").write_text(
        "from nbgrader.plugins import BasePlugin\n"
        "class Half(BasePlugin):\n"
        "    def late_submission_penalty(self, student_id, score, total_seconds_late):\n"
        "        return score / 2\n"
    )
    course = configure(course, policy)
    due(course, NAME, DUE)
    for student, time in (
        ("a", "2026-03-10 03:59:00"),
        ("b", "2026-03-09 20:00 -0800"),
        ("c", "2026-03-12T04:00Z"),
    ):
        submit(course, student, NAME, RIGHT, timestamp=time)
    grade(course)
    assert list(totals(course).values()) == pytest.approx([FULL * share for share in shares])


@pytest.mark.parametrize(
    "policy",
    [
        "c.Deadlines.percent = 150",
        "c.Deadlines.per_day = 1",
        "c.Deadlines.timezone = 'Nowhere'",
        "c.Deadlines.percent = 5; c.LateSubmissionPlugin.penalty_method = 'zero'",
    ],
)
def test_a_bad_policy_is_refused(course, policy):
    with pytest.raises(Refusal, match="nbgrader_config.py"):
        due(configure(course, policy), NAME, DUE)


def test_the_penalty_follows_manual_marks_extensions_and_the_deadline(course):
    course = configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    import_roster(course, saved(course, "roster.csv", "id\na\nb\n"))
    with pytest.raises(Refusal, match="no due date to extend"):
        due(course, NAME, DUE, "a")
    due(course, NAME, DUE)
    due(course, NAME, "2026-03-11 23:59", "a")
    for student, when, cause in (
        ("x", DUE, "no student 'x'"),
        ("b", "2026-03-01 10:00", "no extension"),
    ):
        with pytest.raises(Refusal, match=cause):
            due(course, NAME, when, student)
    for student in "ab":
        submit(course, student, NAME, RIGHT, timestamp="2026-03-11 12:00 UTC")
    grade(course)
    mark_by_hand(course, "b", extra_credit=1)
    assert totals(course) == {"a": FULL, "b": 0}
    with api.Gradebook(f"sqlite:///{course.gradebook}", course.id) as book:
        a, b = (book.find_submission(NAME, student) for student in "ab")
        assert (a.extension, a.total_seconds_late, b.late_submission_penalty) == (
            timedelta(days=2),
            0,
            FULL + 1,
        )
    due(course, NAME, "none", "a")
    assert totals(course) == {"a": 0, "b": 0}
    due(course, NAME, "2026-03-12 09:00")
    assert totals(course) == {"a": FULL, "b": FULL + 1}


def test_canvas_says_only_late(course):
    def collect(late, force=False):
        files = {f"one{late}_40117_880231_perceptron.ipynb": RIGHT}
        collecting.collect(course, NAME, zipped(course, files), force=force)

    collect("_LATE")
    grade(course)
    assert totals(course) == {"40117": FULL}
    assert totals(configure(course, "c.Deadlines.percent = 50")) == {"40117": FULL / 2}
    course = configure(course, "c.Deadlines.percent_per_day = 10")
    assert totals(course) == {"40117": None} and "not by how much" in marks(course)["40117"]["note"]
    collect("")
    assert totals(course) == {"40117": FULL}
    collect("_LATE")  # The first download again.
    assert totals(course) == {"40117": FULL}
    collect("_LATE", force=True)
    due(course, NAME, DUE)
    (course.submitted("40117", NAME) / "timestamp.txt").write_text(
        "2026-03-11 09:00 America/New_York"
    )
    assert totals(course) == {"40117": pytest.approx(FULL * 0.3)}


def test_times_without_a_zone_wait_for_one(course):
    course = configure(course, "c.Deadlines.percent = 50")
    files = {
        f"Sample {who}_assignsubmission_file/perceptron.ipynb": RIGHT
        for who in ("One_51207", "Twö_51208")
    }
    collecting.collect(course, NAME, zipped(course, files), saved(course, "sheet.csv", MOODLE))
    grade(course)
    due(course, NAME, "2026-03-10T03:59Z")
    assert totals(course) == {"one@example.org": None, "two@example.org": None}
    due(course, NAME, DUE)
    assert totals(course) == {"one@example.org": FULL, "two@example.org": FULL / 2}
