"""The kit never overwrites or deletes a file that it did not write."""

import json
import shutil
import zipfile

import pytest

from autograder.errors import Refusal
from autograder.operations.build import build
from autograder.operations.export import export
from autograder.operations.feedback import return_as_zip
from autograder.operations.release import release_as_zip
from autograder.operations.start import _clear_for_demo
from support import configure, edit_cell, files_in, grade_class, run, solved, submit
from support.stock import adopt, answer, cell, nbgrader, save, stock_course

NAME, OWN = "perceptron", b"a person's own"
SUMS = [answer("double", "double(x)", "return x + x"), cell("test", "four", "assert double(2)", 1)]


def set_aside(course):
    files = files_in(course.root / "set-aside")
    return {name: content for name, content in files.items() if name != ".gitignore"}


def test_sources_in_a_folder_called_solutions_stay_and_are_released_blank(tmp_path):
    source = tmp_path / "course" / "solutions" / "sums"
    save(source / "sums.ipynb", SUMS)
    before = files_in(source)
    setting = "c.CourseDirectory.source_directory = 'solutions'"
    course = adopt(stock_course(tmp_path / "course", setting))
    nbgrader(course, "generate_solution", "sums")
    build(course, "sums", worked=True)
    release_as_zip(course, "sums", tmp_path / "sums.zip")
    assert files_in(source) == before
    assert b"x + x" in (course.root / "solution/sums/sums.ipynb").read_bytes()
    assert b"x + x" not in zipfile.ZipFile(tmp_path / "sums.zip").read("sums/sums.ipynb")


@pytest.mark.parametrize(
    "setting",
    [
        "release_directory = 'assignments'",
        "solution_directory = 'release/worked'",
        "feedback_directory = 'submitted'",
        "autograded_directory = 'link'",
    ],
)
def test_folders_that_overlap_are_refused(course, setting):
    (course.root / "link").symlink_to("assignments")
    with pytest.raises(Refusal, match="overlap"):
        build(configure(course, f"c.CourseDirectory.{setting}"), NAME)


def test_a_build_deletes_nothing_through_a_link(course):
    for folder in (course.source(NAME) / "data", course.root / "shared"):
        folder.mkdir()
        (folder / "d.csv").write_bytes(OWN)
    (course.release(NAME) / "data").symlink_to(course.root / "shared")
    build(course, NAME)
    shutil.rmtree(course.source(NAME) / "data")
    build(course, NAME)
    assert files_in(course.root / "shared") == {"d.csv": OWN}


def test_no_table_takes_the_place_of_the_gradebook(course):
    assert "will not do" in nbgrader(course, "export", "--to", "gradebook.db", status=1)
    assert set_aside(course) == {}


def test_a_hand_written_solution_stays_where_it_is(course):
    shutil.rmtree(course.solutions(NAME))
    own = {f"{NAME}.ipynb": json.dumps(solved()).encode(), "reference.py": OWN, "notes.md": OWN}
    course.solutions(NAME).mkdir()
    for name, content in own.items():
        (course.solutions(NAME) / name).write_bytes(content)
    for _ in range(2):
        assert "perceptron.ipynb is your own, so it is kept" in run(course, "set16", "build")
        assert own.items() <= files_in(course.solutions(NAME)).items()


def test_a_build_replaces_and_removes_only_its_own(tmp_path):
    save(tmp_path / "course/source/sums/sums.ipynb", SUMS)
    course = adopt(stock_course(tmp_path / "course"))
    for name in ("old.csv", "edited.csv"):
        (course.source("sums") / name).write_text("1")
    build(course, "sums", worked=True)
    edit_cell(course, "four", lambda test: test.update(source="assert double(3)"), "sums")
    build(course, "sums", worked=True)
    assert not set_aside(course)

    for name in ("old.csv", "edited.csv"):
        (course.source("sums") / name).unlink()
    for name in ("edited.csv", "sums.ipynb", "scratch.ipynb"):
        (course.release("sums") / name).write_bytes(OWN)
    worked = course.solutions("sums") / "sums.ipynb"
    worked.write_text(worked.read_text().replace("x + x", "2 * x"))
    edited = worked.read_bytes()
    build(course, "sums", worked=True)
    assert set_aside(course) == {
        "release/sums/sums.ipynb": OWN,
        "solutions/sums/sums.ipynb": edited,
    }
    assert sorted(files_in(course.release("sums"))) == ["edited.csv", "scratch.ipynb", "sums.ipynb"]
    release_as_zip(course, "sums", tmp_path / "sums.zip")
    assert zipfile.ZipFile(tmp_path / "sums.zip").namelist() == ["sums/sums.ipynb"]


def test_grading_keeps_a_persons_files_among_its_own(course):
    (submit(course, "ann", NAME, solved()) / "helper.py").write_text("")
    in_the_way = [
        "autograded/ann/perceptron/perceptron.ipynb",
        "feedback/ann/perceptron/perceptron.html",
        "reports/perceptron.html",
    ]
    beside = ["autograded/ann/perceptron/notes.py", "feedback/ann/perceptron/more.html"]
    for name in in_the_way + beside:
        (course.root / name).parent.mkdir(parents=True, exist_ok=True)
        (course.root / name).write_bytes(OWN)
    grade_class(course)
    (course.submitted("ann", NAME) / "helper.py").unlink()
    submit(course, "ann", NAME, b"%PDF")
    grade_class(course)
    shutil.rmtree(course.submitted("ann"))
    export(course, NAME, course.root / "marks.csv")
    assert set_aside(course) == dict.fromkeys(in_the_way, OWN)
    assert all((course.root / name).read_bytes() == OWN for name in beside)
    assert not (course.autograded("ann", NAME) / "helper.py").exists()


def test_a_named_file_replaces_only_an_earlier_one_of_the_kits(course):
    (course.root / "submissions.zip").write_bytes(OWN)
    (course.root / "roster.csv").write_bytes(OWN)
    for student in ("ann", "bob"):
        submit(course, student, NAME, solved())
        grade_class(course)
        return_as_zip(course, NAME, course.root / "submissions.zip")
        export(course, NAME, course.root / "roster.csv")
    assert set_aside(course) == {"submissions.zip": OWN, "roster.csv": OWN}
    (course.root / "roster.csv").write_bytes(b"edited")
    assert "kept as set-aside/roster-2.csv" in run(
        course, "set16", "export", NAME, "-o", "roster.csv"
    )


def test_a_demo_is_replaced_only_if_nobody_has_touched_it(tmp_path):
    for has_been_used in (False, True):
        (tmp_path / "demo" / "assignments").mkdir(parents=True)
        (tmp_path / "demo" / ".set16-demo").touch()
        mark = (tmp_path / "demo" / ".set16-demo").stat().st_ctime_ns
        own = tmp_path / "demo" / "assignments" / "own.py"
        while has_been_used and not (own.exists() and own.stat().st_ctime_ns > mark):
            own.write_bytes(OWN)
        _clear_for_demo(tmp_path / "demo")
        assert (OWN in files_in(tmp_path).values()) == has_been_used
        assert not (tmp_path / "demo").exists()
