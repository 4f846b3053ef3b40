import os
import stat
import zipfile

import pytest

from autograder.cli.handing import show_collect
from autograder.course.attempts import Collected
from autograder.errors import Refusal
from autograder.lms import downloads
from autograder.operations import collect as collecting
from autograder.operations.roster import import_roster
from support import configure, files_in, killed_at, make_course
from support.platforms import (
    BLANK,
    CANVAS,
    FULL,
    MOODLE,
    NAME,
    RIGHT,
    collect,
    grade,
    marks,
    saved,
    students,
    work,
    zipped,
)


def test_canvas_names_are_split_rightly(course):
    taken = collect(
        course,
        {
            "onesample_40117_880231_perceptron.ipynb": "1",
            "onesample_40117_880232_helper-2.py": "h",
            "twösample_LATE_40118_880577_perceptron-1.ipynb": "2",
            "threesample_40119_text.html": "3",
            "four_2024_40120_880300_my work.ipynb": "4",
            "five_40121_880301_20260309_final.ipynb": "5",
            "five_40121_880302_timestamp.txt": "2001-01-01 00:00",
            "__MACOSX/._x": "",
            "notes.txt": "",
        },
    )
    assert work(course) == {
        "40117": {"perceptron.ipynb": b"1", "helper.py": b"h"},
        "40118": {"perceptron.ipynb": b"2"},
        "40119": {"text.html": b"3"},
        "40120": {"my work.ipynb": b"4"},
        "40121": {"20260309_final.ipynb": b"5", "_timestamp.txt": b"2001-01-01 00:00"},
    }
    assert taken.late == ["40118"]
    assert taken.unplaced == ["notes.txt: Canvas does not name files so"]


def test_anonymous_canvas(course):
    taken = collect(
        course, {"anon_aB3xy_880231_perceptron.ipynb": "1", "LATE_anon_12345_880232_a.ipynb": "2"}
    )
    assert (course.students(NAME), taken.late) == (["anon_12345", "anon_aB3xy"], ["anon_12345"])


@pytest.mark.parametrize("top", ["", "Course-Perceptron-12/"])
@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_each_form_of_moodle_zip(course, top, joint):
    collect(course, {f"{top}Sample Twö_51208_assignsubmission_file{joint}perceptron.ipynb": "2"})
    assert work(course) == {"sample-two": {"perceptron.ipynb": b"2"}}
    assert students(course)["sample-two"].name == "Sample Twö"


def test_blackboard_takes_the_last_attempt_and_keeps_the_first(course):
    course = configure(course, "c.Deadlines.timezone = 'America/New_York'")
    first, second = (f"Set_16_sample_01_attempt_2026-03-0{day}-16-07-42" for day in (7, 9))
    collect(
        course,
        {
            f"{second}_perceptron.ipynb": "new",
            f"{first}_perceptron.ipynb": "old",
            f"{first}.txt": "Name: Sample One (sample_01)\nAssignment: Set_16\n",
            "Set_16_two_attempt_2026-03-07-10-00-00_perceptron.ipynb": "2",
        },
    )
    assert course.students(NAME) == ["sample_01", "two"]
    assert work(course)["sample_01"] == {
        "perceptron.ipynb": b"new",
        "timestamp.txt": b"2026-03-09 20:07:42.000000 UTC",
    }
    (earlier,) = course.submitted("sample_01", ".attempts").glob("*/*")
    assert files_in(earlier)["perceptron.ipynb"] == b"old"
    assert files_in(earlier)["timestamp.txt"] == b"2026-03-07 21:07:42.000000 UTC"


@pytest.mark.parametrize("as_zip", [False, True])
def test_plain_folder(course, as_zip, capsys):
    import_roster(
        course,
        saved(course, "roster.csv", "id,name\n007,Sample One\ns2,Sample Two\ns9,Sample Nine\n"),
    )
    files = {
        "in/Perceptron_Sample One.ipynb": "1",
        "in/S2/perceptron.ipynb": "2",
        "in/s3/perceptron/perceptron.ipynb": "3",
        "in/s4 (1).IPYNB": "4",
        "in/perceptron.ipynb": "?",
    }
    for name, content in files.items():
        saved(course, name, content)
    show_collect(course, NAME, zipped(course, files) if as_zip else course.root.parent / "in", None)
    expected = {"007": b"1", "s2": b"2", "s3": b"3", "s4": b"4"}
    assert work(course) == {
        student: {"perceptron.ipynb": content} for student, content in expected.items()
    }
    said = capsys.readouterr().out
    assert "Missing (1): s9" in said and "taken in (2): s3, s4" in said
    assert "perceptron.ipynb: its name does not say whose it is" in said


def test_collecting_again_loses_nothing(course):
    old, new = (
        {"one_40117_880231_perceptron.ipynb": "old"},
        {"one_40117_880900_perceptron-1.ipynb": "new"},
    )
    collect(course, old)
    (course.submitted("40117", NAME) / "perceptron.ipynb").write_text("mended")
    before = files_in(course.root)
    assert collect(course, old).outcomes == {"40117": Collected.UNCHANGED}
    assert files_in(course.root) == before
    assert collect(course, new).outcomes == {"40117": Collected.REPLACED}
    assert collect(course, old).outcomes == {"40117": Collected.OUTDATED}
    before = files_in(course.root)
    collect(course, old), collect(course, new)
    assert files_in(course.root) == before
    assert work(course) == {"40117": {"perceptron.ipynb": b"new"}}
    assert sorted(files_in(course.submitted("40117", ".attempts")).values()) == [b"mended", b"old"]


def test_links_and_paths_that_lead_out_are_not_followed(course):
    link = zipfile.ZipInfo("s1/link.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    outside = course.root.parent / "outside.ipynb"
    bad = [
        "../outside.ipynb",
        "s1/../../../outside.ipynb",
        "s1\\..\\..\\outside.ipynb",
        str(outside),
        link,
    ]
    taken = collect(course, {"s1/perceptron.ipynb": "1", **dict.fromkeys(bad, "x")})
    assert len(taken.unplaced) == len(bad) and not list(course.root.parent.rglob("outside.ipynb"))
    folder = saved(course, "in/s1/perceptron.ipynb", "1").parent
    (folder / "answers.ipynb").symlink_to(course.solutions(NAME) / "perceptron.ipynb")
    (folder.parent / "s2").symlink_to(course.solutions(NAME))
    os.mkfifo(folder / "pipe")
    assert len(collecting.collect(course, NAME, folder.parent).unplaced) == 3
    assert work(course) == {"s1": {"perceptron.ipynb": b"1"}}


def test_work_past_a_limit_is_ungradable_and_the_rest_goes_on(course, monkeypatch):
    course = configure(course, "c.Limits.submission_mb = 1")
    files = {"s1/perceptron.ipynb": bytes(2_000_000), "s2/perceptron.ipynb": RIGHT}
    collect(course, files)
    grade(course)
    rows = marks(course)
    assert (rows["s1"]["status"], rows["s1"]["total"], float(rows["s2"]["total"])) == (
        "could not grade",
        "",
        FULL,
    )
    assert "more than 1 MB" in rows["s1"]["note"]
    monkeypatch.setattr(downloads, "MOST_BYTES", 1_000_000)
    with pytest.raises(Refusal, match="past the limit"):
        collect(course, files)


def test_a_download_that_is_cut_short_or_empty_is_refused(course):
    cut = zipped(course, {"s1.ipynb": RIGHT}).read_bytes()[:-40]
    with pytest.raises(Refusal, match="not a folder or a whole zip"):
        collecting.collect(course, NAME, saved(course, "cut.zip", cut))
    with pytest.raises(Refusal, match="no work that can be placed"):
        collect(course, {"notes.pdf": ""})


def test_names_cannot_be_markup(course):
    collect(course, {'<img src=x onerror="f()"> One_1_assignsubmission_file/perceptron.ipynb': "1"})
    (student,) = students(course).values()
    assert (
        student.id == "img-src-x-onerror-f-one" and student.name == "‹img src=x onerror=”f()”› One"
    )


def test_a_roster_that_comes_later_takes_over_the_work_and_its_marks(course):
    collect(course, {"onesample_40117_880231_perceptron.ipynb": RIGHT})
    grade(course)
    import_roster(course, saved(course, "roster.csv", CANVAS))
    rows = marks(course)
    assert list(rows) == [f"sample_0{number}" for number in range(1, 6)]
    assert float(rows["sample_01"]["total"]) == FULL
    assert collect(course, {"onesample_40117_880231_perceptron.ipynb": RIGHT}).outcomes == {
        "sample_01": Collected.UNCHANGED
    }


def test_canvas_names_find_a_roster_that_lacks_its_ids_but_never_a_namesake(course):
    roster = "id,name,lms_user_id\ns1,Sample One,\ns2,Sample Two,40118\n"
    roster += "s3,Sample Twin,\ns4,Sample Twin,\n"
    import_roster(course, saved(course, "roster.csv", roster))
    names = ["onesample_40117", "twosample_40999", "twinsample_40119"]
    taken = collect(course, {f"{name}_880231_perceptron.ipynb": "" for name in names})
    assert course.students(NAME) == ["40119", "40999", "s1"] and taken.missing == ["s2", "s3", "s4"]
    assert students(course)["s1"].lms_user_id is None  # It is only a guess.


def test_moodle_students_are_the_same_in_every_assignment(tmp_path):
    course = make_course(tmp_path / "course", NAME, "backprop")
    path = "Sample {}_{}_assignsubmission_file/work.ipynb".format
    collect(course, {path("One", 1): "1", path("Two", 2): "2"})
    collect(course, {path("One", 2): "1", path("Two", 1): "2"}, name="backprop")
    assert list(students(course)) == ["sample-one", "sample-two"]
    assert files_in(course.submitted("sample-one")) == {
        "backprop/work.ipynb": b"1",
        "perceptron/work.ipynb": b"1",
    }


def test_the_worksheet_tells_namesakes_apart(course):
    sheet = MOODLE.replace("Sample Twö", "Sample One")
    import_roster(
        course,
        saved(
            course,
            "r.csv",
            "id,name,email\na,Sample One,two@example.org\nb,Sample One,one@example.org",
        ),
    )
    files = {
        f"Sample One_{key}_assignsubmission_file/perceptron.ipynb": nb
        for key, nb in ((51207, RIGHT), (51208, BLANK))
    }
    assert collect(course, files).namesakes == ["sample-one-51207", "sample-one-51208"]
    grade(course)
    collect(course, files, sheet)
    assert {student: float(row["total"]) for student, row in marks(course).items()} == {
        "a": 0,
        "b": FULL,
    }
    with pytest.raises(Refusal, match="another assignment's worksheet"):
        collect(course, files, sheet.replace("Participant 5", "Participant 6"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of a fork beside pytest's own thread
@pytest.mark.parametrize("writes", range(1, 9))
def test_a_killed_collect_lets_no_mark_out_and_is_finished_by_the_next(course, writes):
    course = configure(course, "c.Deadlines.percent = 50")
    names = ["onesample_LATE_40117", "twosample_LATE_40118", "threesample_LATE_40119"]
    files = {f"{name}_880231_perceptron.ipynb": RIGHT for name in names}
    assert killed_at(writes, lambda: collect(course, files))
    if course.students(NAME):
        grade(course)
        assert {row["total"] for row in marks(course).values()} == {""}
    collect(course, files)
    import_roster(course, saved(course, "roster.csv", CANVAS))
    grade(course)
    assert [row["total"] for row in marks(course).values()] == ["5", "5", "5", "", ""]
