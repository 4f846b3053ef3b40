"""Makes format-1.zip: a synthetic course in mid-term, with its exports.

It needs Set 16 at commit 6af478c, installed and on the PATH, and that checkout's tests/ on
PYTHONPATH. The zip is a record of what that release stored, so it is never made again with a
later one.
"""

import shutil
import tempfile
import zipfile
from pathlib import Path

from native.stock import answer, cell, gradebook, save

from autograder.building.sample import filled_in
from support import as_bytes, configure, make_course, mistake, released, run, solved, submit

ROSTER = "id,first_name,last_name,lms_user_id\n" + "".join(
    f"sample-0{number},Sample,Number {number},4010{number}\n" for number in range(1, 10)
)
SUMS = [
    answer("double-answer", "double(x)", "return 2 * x"),
    cell(
        "test", "double", "### BEGIN HIDDEN TESTS\nassert double(4) == 8\n### END HIDDEN TESTS", 2
    ),
    cell("manual", "why", "It adds x to itself.", 3, "markdown"),
]


def collect(course, work):
    download = course.root.parent / "download.zip"
    with zipfile.ZipFile(download, "w") as archive:
        for name, notebook in work.items():
            archive.writestr(f"{name}_perceptron.ipynb", as_bytes(notebook))
    run(course, "set16", "collect", "perceptron", download)


def mark_by_hand(course):
    with gradebook(course) as book:
        for name, grade_id, student, score in [
            ("perceptron", "predict", "sample-02", 1.5),
            ("perceptron", "predict", "sample-03", 0.5),
            ("sums", "why", "sample-01", 2.5),
        ]:
            grade = book.find_grade(grade_id, name, name, student)
            grade.manual_score, grade.needs_manual_grade = score, False
        book.find_grade("train", "perceptron", "perceptron", "sample-01").extra_credit = 0.25
        comment = book.find_comment("predict-answer", "perceptron", "perceptron", "sample-02")
        comment.manual_comment = "Look at ties."
        book.db.commit()


def play_half_a_term(course):
    wrong, other = (solved(predict=mistake("perceptron", "predict", at)[1]) for at in (0, 1))
    (course.root.parent / "roster.csv").write_text(ROSTER)
    run(course, "set16", "roster", "../roster.csv")
    save(course.source("sums") / "sums.ipynb", SUMS)
    run(course, "set16", "build")
    run(course, "set16", "due", "perceptron", "2026-03-09 23:59 America/New_York")
    run(course, "set16", "due", "perceptron", "2026-03-12 23:59", "--student", "sample-05")
    first_download = {
        "one_40101_880001": solved(),
        "two_40102_880002": wrong,
        "three_40103_880003": wrong,
        "four_LATE_40104_880004": solved(),
        "five_LATE_40105_880005": solved(),
        "six_40106_880006": b"%PDF-1.7",
        "seven_40107_880007": released("perceptron"),
        "eight_40108_880008": released("perceptron"),
    }
    collect(course, first_download)
    answers = {"double-answer": "def double(x):\n    return x + x", "why": "It is x + x."}
    notebook = filled_in((course.release("sums") / "sums.ipynb").read_bytes(), answers)
    for student in ("sample-01", "sample-02"):
        submit(course, student, "sums", notebook)
    run(course, "set16", "grade")
    mark_by_hand(course)
    collect(course, {"three_40103_880103": other})
    run(course, "set16", "grade")
    collect(course, {"eight_40108_880108": solved()})
    for name in ("perceptron", "sums"):
        run(course, "set16", "export", name, "-o", f"{name}.csv")
    run(course, "nbgrader", "export")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        course = make_course(Path(folder, "course"), "perceptron")
        play_half_a_term(configure(course, "c.Deadlines.percent = 20"))
        for cache in course.root.rglob("__pycache__"):
            shutil.rmtree(cache)
        shutil.make_archive(str(Path(__file__).with_name("format-1")), "zip", course.root)
