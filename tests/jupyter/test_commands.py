"""Stock nbgrader's commands, in a course that has nothing but our nbgrader_config.py."""

import copy
import shutil
import stat
from datetime import datetime

import pytest

from autograder.operations.build import build
from autograder.settings import Course
from support import (
    as_bytes,
    configure,
    files_in,
    make_course,
    mistake,
    released,
    run,
    solved,
    submit,
)
from support.stock import exported, gradebook, jupyter_folders, nbgrader, stored

NAME = "perceptron"
FULL = {"predict": 2, "first_epoch": 2, "update": 2, "train": 3, "why-xor": None, "sign_eta": 1}
SECRET = "a line that only the instructor may read"
UNTIDY = ("renamed", "marked", "copied", "linked")


@pytest.fixture(scope="module")
def graded_class(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("native") / "course", NAME)
    copied = solved()
    at = next(at for at, cell in enumerate(copied["cells"]) if "def update" in cell["source"])
    copied["cells"].insert(at, copy.deepcopy(copied["cells"][at]))
    submit(course, "right", NAME, solved(), timestamp="2026-03-09 10:00:00.250000 UTC")
    submit(course, "wrong", NAME, solved(update=mistake(NAME, "update")[1]))
    submit(course, "blank", NAME, released(NAME))
    submit(course, "cut-off", NAME, as_bytes(solved())[:900])
    submit(course, "renamed", NAME, solved(), file="Perceptron (1).IPYNB")
    submit(course, "marked", NAME, b"\xef\xbb\xbf" + as_bytes(solved()))
    submit(course, "copied", NAME, copied)
    (course.root / "private.txt").write_text(SECRET)
    (submit(course, "linked", NAME, solved()) / "notes.txt").symlink_to(course.root / "private.txt")
    borrowed = submit(course, "borrower", NAME, b"") / f"{NAME}.ipynb"
    borrowed.unlink()
    borrowed.symlink_to(course.solutions(NAME) / f"{NAME}.ipynb")
    twin = shutil.copytree(course.root, course.root.with_name("twin"), symlinks=True)
    log = run(
        course, "nbgrader", "autograde", NAME, env=jupyter_folders(course.root.parent / "jupyter")
    )
    nbgrader(course, "generate_feedback", NAME)
    return course, Course.open(twin), log


@pytest.mark.xdist_group("native-class")
class TestAClass:
    def test_the_marks_and_pages_are_those_of_set16_grade(self, graded_class):
        course, twin, _ = graded_class
        run(twin, "set16", "grade")
        marks = stored(course, NAME)
        assert marks == stored(twin, NAME)
        assert [marks[student] for student in ("right", *UNTIDY)] == [FULL] * 5
        assert marks["wrong"] == {**FULL, "update": 0}
        assert set(marks["blank"].values()) == {0}
        for student in course.students(NAME):
            ours, theirs = (
                each.feedback(student, NAME) / f"{NAME}.html" for each in (course, twin)
            )
            assert ours.read_text() == theirs.read_text()

    def test_work_that_cannot_be_read_is_named_and_is_no_zero(self, graded_class):
        course, _, log = graded_class
        assert "Could not grade cut-off" in log and "Traceback" not in log
        nbgrader(course, "db", "student", "add", "absent", "--last-name", "Sample, Absent")
        rows = exported(course)
        found = {student: (row["score"], row["status"]) for (_, student), row in rows.items()}
        assert {key: found[key] for key in found.keys() - set(UNTIDY)} == {
            "right": ("10.0", "graded"),
            "wrong": ("8.0", "graded"),
            "blank": ("0.0", "graded"),
            "cut-off": ("", "could not grade"),
            "borrower": ("", "could not grade"),
            "absent": ("", "missing"),
        }
        assert rows[NAME, "absent"]["last_name"] == "Sample, Absent"
        assert list(exported(course, "--student=wrong")) == [(NAME, "wrong")]

    def test_nothing_private_reaches_a_student(self, graded_class):
        course, _, _ = graded_class
        checks = (course.source(NAME) / "checks.py").read_text().splitlines()
        secrets = [
            SECRET,
            "BEGIN SOLUTION",
            *(line.strip() for line in checks if line.startswith(("def ", "@"))),
        ]
        for folder in (course.release(NAME), course.feedback(), course.autograded()):
            for path in filter(lambda path: path.is_file(), folder.rglob("*")):
                assert path.name != "checks.py"
                assert [
                    secret for secret in secrets if secret in path.read_text(errors="ignore")
                ] == [], path
        assert {path.suffix for path in course.feedback().glob("*/*/*")} == {".html"}

    def test_nbgraders_api_reads_what_was_stored(self, graded_class):
        course, _, _ = graded_class
        with gradebook(course) as book:
            right, wrong = (book.find_submission(NAME, student) for student in ("right", "wrong"))
            assert (right.score, right.max_score, right.needs_manual_grade) == (10, 10, False)
            assert right.timestamp == datetime(2026, 3, 9, 10, 0, 0, 250000)
            assert (right.notebooks[0].failed_tests, wrong.notebooks[0].failed_tests) == (
                False,
                True,
            )
            assert book.find_comment("why-xor", NAME, NAME, "blank").comment == "No response."
            assert book.average_assignment_score(NAME) == pytest.approx(58 / 7)
            assert {row["student"]: row["score"] for row in book.submission_dicts(NAME)}[
                "wrong"
            ] == 8
            assert book.find_source_cell("update", NAME, NAME).locked


def test_the_database_commands_change_what_is_graded(course):
    submit(course, "sample-01", NAME, solved(), timestamp="2026-03-10 10:00:00 UTC")
    submit(course, "sample-02", NAME, solved())
    assert "sample-01" in nbgrader(
        course, "autograde", NAME, "--Autograde.create_student=False", status=1
    )
    (course.root / "class.csv").write_text("id,first_name,last_name\nsample-01,Sample,One\n")
    nbgrader(course, "db", "student", "import", "class.csv")
    nbgrader(course, "db", "assignment", "add", NAME, "--duedate=2026-03-09 23:59:00 UTC")
    configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    nbgrader(course, "autograde", NAME, "--student", "sample-01")
    rows = exported(course)
    assert [rows[NAME, "sample-01"][key] for key in ("last_name", "raw_score", "score")] == [
        "One",
        "10.0",
        "0.0",
    ]
    assert (rows[NAME, "sample-02"]["score"], rows[NAME, "sample-02"]["status"]) == (
        "",
        "not graded yet",
    )
    assert "sample-02" in nbgrader(
        course, "generate_feedback", NAME, "--student", "sample-02", status=1
    )

    nbgrader(course, "db", "student", "remove", "sample-01", "--force")
    assert "sample-01" not in nbgrader(course, "db", "student", "list")
    nbgrader(course, "autograde", NAME)
    assert stored(course, NAME) == {"sample-01": FULL, "sample-02": FULL}


def test_generating_gives_what_set16_build_gives(course):
    build(course, NAME)
    before = files_in(course.release(NAME))
    shutil.rmtree(course.release(NAME))
    (course.solutions(NAME) / f"{NAME}.ipynb").unlink()
    nbgrader(course, "generate_assignment", NAME, "--force")
    assert files_in(course.release(NAME)) == before
    nbgrader(course, "generate_solution", NAME)
    worked = (course.solutions(NAME) / f"{NAME}.ipynb").read_text()
    assert "image/png" in worked and "BEGIN SOLUTION" not in worked
    assert "no assignment called 'perceptorn'" in nbgrader(
        course, "generate_assignment", "perceptorn", status=1
    )


@pytest.fixture
def desk(course):
    """A student's folder, with the assignment fetched."""
    nbgrader(course, "release_assignment", NAME)
    folder = course.root.with_name("desk")
    folder.mkdir()
    (folder / "nbgrader_config.py").write_text(
        f"c.Exchange.root = {str(course.root / 'exchange')!r}\n"
        f"c.CourseDirectory.course_id = {course.id!r}"
    )
    nbgrader(folder, "fetch_assignment", NAME)
    return folder


def test_a_renamed_notebook_goes_round_the_exchange_and_gets_its_feedback(course, desk):
    exchange = course.root / "exchange"
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in course.root.rglob("*")}
    writable = {path: mode for path, mode in modes.items() if mode & stat.S_IWOTH}
    assert writable == {exchange: 0o1777, exchange / course.id / "inbound": 0o2733}

    nbgrader(desk, "submit", NAME, "--student", "sample-01")
    nbgrader(course, "collect", NAME)
    (desk / NAME / f"{NAME}.ipynb").unlink()
    (desk / NAME / "mine (2).ipynb").write_bytes(as_bytes(solved()))
    nbgrader(desk, "submit", NAME, "--student", "sample-01")
    assert "--update" in nbgrader(course, "collect", NAME)
    assert (course.submitted("sample-01", NAME) / f"{NAME}.ipynb").exists()
    nbgrader(course, "collect", NAME, "--update")
    (submit(course, "by-hand", NAME, solved()) / "submission_secret.txt").write_bytes(b"\xff")
    for command in ("autograde", "generate_feedback", "release_feedback"):
        nbgrader(course, command, NAME)
    nbgrader(desk, "fetch_feedback", NAME)
    (page,) = desk.glob(f"{NAME}/feedback/*/*.html")
    assert page.name == "mine (2).html" and "10 / 10" in page.read_text()


def test_collect_follows_no_link_and_stops_at_no_folder(course, desk):
    (desk / NAME / f"{NAME}.ipynb").write_bytes(as_bytes(solved()))
    for student in ("sample-01", "sample-02"):
        nbgrader(desk, "submit", NAME, "--student", student)
    inbound = course.root / "exchange" / course.id / "inbound"
    (theirs,) = inbound.glob("sample-02+*")
    (theirs / f"{NAME}.ipynb").unlink()
    (theirs / f"{NAME}.ipynb").symlink_to(course.solutions(NAME) / f"{NAME}.ipynb")
    (theirs / "more").symlink_to(course.source(NAME))
    (inbound / f"sample-03+{NAME}+2026-03-09 10:00:00.000000 UTC+abcdefghijkl").symlink_to(
        course.solutions(NAME)
    )
    (inbound / f"sample-04+{NAME}+some day").mkdir()

    log = nbgrader(course, "collect", NAME)
    assert "sample-03" in log and "sample-04" in log
    assert [path.parts[-3] for path in course.submitted().rglob("*.ipynb")] == ["sample-01"]
    assert not [
        path
        for path in course.submitted().rglob("*")
        if path.is_symlink() or path.name == "checks.py"
    ]
    nbgrader(course, "autograde", NAME)
    assert stored(course, NAME) == {"sample-01": FULL}


def test_validate_names_the_mistake(course, desk):
    name, source = mistake(NAME, "sign_eta")
    (desk / NAME / f"{NAME}.ipynb").write_bytes(as_bytes(solved(sign_eta=source)))
    said = nbgrader(desk, "validate", f"{NAME}/{NAME}.ipynb")
    assert "VALIDATION FAILED ON 1 CELL" in said and name[:30] in said


def test_the_machines_own_exchange_is_used_by_both_programs(course, monkeypatch):
    home = course.root.parent / "jupyter"
    (home / "config").mkdir(parents=True)
    (home / "config" / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(home / 'hub')!r}")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(home / "config"))
    nbgrader(course, "release_assignment", NAME)
    assert (home / "hub" / course.id / "outbound" / NAME / f"{NAME}.ipynb").exists()
    assert Course.open(course.root).config.Exchange.root == str(home / "hub")
    assert not (course.root / "exchange").exists()

    (home / "config" / "nbgrader_config.py").unlink()
    (home / "config" / "nbgrader_config.py").symlink_to(course.root / "nbgrader_config.py")
    assert Course.open(course.root).config.Exchange.root == str(course.root / "exchange")


def test_a_due_date_given_to_nbgrader_means_what_it_does_to_set16(course):
    nbgrader(course, "db", "assignment", "add", NAME, "--duedate=2026-01-09 23:59 -0500")
    with gradebook(course) as book:
        assert book.find_assignment(NAME).duedate == datetime(2026, 1, 10, 4, 59)
    unclear = ["db", "assignment", "add", NAME, "--duedate=2026-01-09 23:59 IST"]
    assert "not one clear zone" in nbgrader(course, *unclear, status=1)


def test_a_courses_own_export_plug_in_gets_only_final_marks(course):
    for student in ("kept", "changed"):
        submit(course, student, NAME, solved())
    nbgrader(course, "autograde", NAME)
    submit(course, "changed", NAME, released(NAME))
    rows = exported(course, "--exporter=nbgrader.plugins.CsvExportPlugin")
    assert [rows[NAME, student]["score"] for student in ("kept", "changed")] == ["10.0", "0.0"]
    assert stored(course, NAME)["changed"] == FULL


def test_nbgrader_makes_no_new_gradebook_in_the_place_of_a_lost_one(course):
    submit(course, "ann", NAME, solved())
    nbgrader(course, "autograde", NAME)
    course.gradebook.write_bytes(b"")
    for command in (["export"], ["autograde", NAME]):
        assert "restore it from your backup" in nbgrader(course, *command, status=1)
    assert course.gradebook.read_bytes() == b""
