import logging
import os
import shutil
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from nbgrader import exchange as stock
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory

from autograder.cli import handing, returning
from autograder.errors import Refusal
from autograder.operations.collect import collect
from autograder.operations.due import due
from autograder.operations.roster import import_roster
from support import configure, files_in, submit
from support.platforms import BLANK, NAME, RIGHT, grade, mark_by_hand, marks, saved

pytestmark = pytest.mark.xdist_group("platforms-nbgrader")


def as_student(course, student, step):
    """Runs one of nbgrader's own steps in a student's home."""
    home = course.root.parent / student
    home.mkdir(exist_ok=True)
    getattr(stock.default, f"Exchange{step}")(
        coursedir=CourseDirectory(course_id=course.id, assignment_id=NAME, student_id=student),
        authenticator=Authenticator(),
        root=str(course.root / "exchange"),
        cache=str(home / "cache"),
        assignment_dir=str(home),
        log=logging.getLogger(),
    ).start()
    return home / NAME


def dropped(course, student, time, content=b"{}"):
    folder = course.root / "exchange" / course.id / "inbound" / f"{student}+{NAME}+{time}"
    folder.mkdir(parents=True)
    (folder / "perceptron.ipynb").write_bytes(content)
    return folder


def test_a_round_through_the_exchange(course, capsys):
    handing.show_release(course, NAME, None)
    for student, file in (
        ("s1", "perceptron.ipynb"),
        ("s2", "mine.ipynb"),
        ("s3", "perceptron.ipynb"),
    ):
        folder = as_student(course, student, "FetchAssignment")
        assert files_in(folder) == files_in(course.release(NAME))
        (folder / "perceptron.ipynb").unlink()
        (folder / file).write_bytes(RIGHT)
        as_student(course, student, "Submit")
    assert list(collect(course, NAME).outcomes) == ["s1", "s2", "s3"]
    grade(course)
    returning.show_feedback(
        course, NAME, course.root / "early.zip"
    )  # so that s3 has a page, which then goes stale
    mark_by_hand(course, "s1", manual_score=0.25)
    (course.submitted("s3", NAME) / "perceptron.ipynb").write_bytes(BLANK)
    returning.show_feedback(course, NAME, None)
    pages = {
        name: list(as_student(course, name, "FetchFeedback").glob("feedback/*/*.html"))
        for name in ("s1", "s2", "s3")
    }
    assert ".25 /" in pages["s1"][0].read_text(encoding="utf-8")
    assert [page.name for page in pages["s2"]] == ["mine.html"]
    assert not pages["s3"] and "Held back, not graded yet" in capsys.readouterr().out


def test_the_zip_to_post_is_the_release(course, tmp_path):
    handing.show_release(course, NAME, tmp_path / "post.zip")
    zipfile.ZipFile(tmp_path / "post.zip").extractall(tmp_path / "unpacked")
    assert files_in(tmp_path / "unpacked" / NAME) == files_in(course.release(NAME))
    assert not list(course.root.glob("exchange/*/outbound/*"))
    with pytest.raises(Refusal, match="ends in .zip"):
        handing.show_release(course, NAME, course.gradebook)
    with pytest.raises(Refusal, match="set16 release"):
        collect(course, NAME, None)


def test_nothing_in_the_exchange_is_followed_or_stops_the_rest(course):
    answers = course.solutions(NAME) / "perceptron.ipynb"
    folder = dropped(course, "s1", "2026-03-09 10:00:00.000000 +01+abcdefghijkl")
    for name in ("answers.ipynb", "submission_secret.txt", "timestamp.txt"):
        (folder / name).symlink_to(answers)
    (folder.parent / f"s2+{NAME}+2026-03-09 10:00:00.000000 UTC").symlink_to(answers.parent)
    dropped(course, "s3", "whenever")
    dropped(course, "<b>s4", "2026-03-09 10:00:00.000000 UTC")
    dropped(course, "..", "2026-03-09 10:00:00.000000 UTC")
    assert len(collect(course, NAME, None).unplaced) == 5
    assert course.students(NAME) == ["b-s4", "s1", "student"]
    assert files_in(course.submitted("s1", NAME)) == {
        "perceptron.ipynb": b"{}",
        "timestamp.txt": b"2026-03-09 10:00:00.000000 +01",
    }


@pytest.mark.skipif(os.getuid() != 0, reason="gives files to other users")
def test_one_user_cannot_hand_in_as_another(course):
    os.chown(dropped(course, "nobody", "2026-03-09 10:00:00 UTC"), 12345, -1)
    assert "another user" in collect(course, NAME, None).unplaced[0]
    assert not course.students(NAME)


def test_attempts_in_the_exchange(course):
    first = dropped(course, "s1", "2026-03-09 10:00:00 UTC", b"first")
    second = dropped(course, "s1", "2026-03-09 09:00:00 -0800", b"second")
    collect(course, NAME, None)
    before = files_in(course.submitted())
    collect(course, NAME, None)
    assert files_in(course.submitted()) == before
    assert before[f"s1/{NAME}/perceptron.ipynb"] == b"second" and b"first" in before.values()
    due(course, NAME, "2026-03-09 12:00 UTC")
    collect(configure(course, "c.ExchangeCollect.before_duedate = True"), NAME, None)
    shutil.rmtree(first), shutil.rmtree(second)
    after = files_in(course.submitted())
    assert after[f"s1/{NAME}/perceptron.ipynb"] == b"first" and b"second" in after.values()


def test_the_same_files_handed_in_again_later_keep_their_first_time_apart(course):
    dropped(course, "s1", "2026-03-09 10:00:00 UTC")
    collect(course, NAME, None)
    dropped(course, "s1", "2026-03-11 10:00:00 UTC")
    collect(course, NAME, None)
    found = files_in(course.submitted("s1"))
    assert (
        found[f"{NAME}/timestamp.txt"] == b"2026-03-11 10:00:00 UTC"
        and b"2026-03-09 10:00:00 UTC" in found.values()
    )


def test_a_folder_cannot_hide_the_time_nor_an_alias_take_a_students_place(course):
    import_roster(course, saved(course, "roster.csv", "id\ns1\n"))
    dropped(course, "S1", "2026-03-09 10:00:00 UTC", b"alias")
    collect(course, NAME, None)
    folder = dropped(course, "s1", "2026-03-10 10:00:00 UTC", b"own")
    (folder / "timestamp.txt").mkdir()
    (folder / "timestamp.txt" / "x").write_text("")
    collect(course, NAME, None)
    found = files_in(course.submitted("s1", NAME))
    assert (found["perceptron.ipynb"], found["timestamp.txt"]) == (
        b"own",
        b"2026-03-10 10:00:00 UTC",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_text(course):
    dropped(course, os.fsdecode(b"s\xff1"), "2026-03-09 10:00:00 UTC")
    assert list(collect(course, NAME).outcomes) == ["s-1"]


def test_a_time_that_the_folder_belies_is_flagged(course):
    dropped(course, "honest", f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC", RIGHT)
    dropped(course, "early", "2026-03-09 10:00:00 UTC", RIGHT)
    collect(course, NAME)
    grade(course)
    for when, flagged in (("2026-03-09 12:00 UTC", ["early"]), ("2199-01-01 12:00 UTC", [])):
        due(course, NAME, when)
        assert [key for key, row in marks(course).items() if "after the" in row["note"]] == flagged


class Down(stock.default.ExchangeReleaseAssignment):
    def start(self):
        self.log.error("The server is %s.", "down")


class Recording(stock.default.ExchangeReleaseFeedback):
    """As ngshare's, it needs a time and no secret."""

    def start(self):
        Recording.sent = sorted(files_in(Path(self.coursedir.root)))


def test_an_exchange_plug_in_needs_no_secret_and_its_errors_are_heard(course):
    course.config.ExchangeFactory.update(release_assignment=Down, release_feedback=Recording)
    with pytest.raises(Refusal, match="The server is down"):
        handing.show_release(course, NAME, None)
    submit(course, "s1", NAME, RIGHT, timestamp="2026-03-09 10:00:00 UTC")
    grade(course)
    returning.show_feedback(course, NAME, None)
    assert f"feedback/s1/{NAME}/{NAME}.html" in Recording.sent
