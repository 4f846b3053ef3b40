import csv
import re
import zipfile

import nbformat
import pytest
from nbconvert import HTMLExporter

from autograder.cli import returning
from autograder.errors import Refusal
from autograder.lms.tables import as_csv
from autograder.operations.collect import collect
from autograder.operations.due import due
from autograder.operations.export import export
from autograder.operations.feedback import return_as_zip
from autograder.operations.roster import import_roster
from support import configure, run, submit
from support import platforms as term
from support.platforms import (
    BLACKBOARD,
    BLANK,
    BROKEN,
    CANVAS,
    FULL,
    MOODLE,
    NAME,
    RIGHT,
    filled,
    grade,
    saved,
    zipped,
)

pytestmark = pytest.mark.xdist_group("platforms-nbgrader")
FROM_CANVAS = {
    "onesample_40117_880231_perceptron.ipynb": RIGHT,
    "twösample_LATE_40118_880577_perceptron-1.ipynb": BLANK,
    "threesample_40119_880578_perceptron.ipynb": BROKEN,
    "foursample_40120_880579_perceptron.ipynb": RIGHT,
}
CANVAS_FILLED = CANVAS.replace("4.00,,", "4.00,50.00,").replace("EX,7.00", "EX,0.00")
FROM_MOODLE = {
    "Sample One_51207_assignsubmission_file_/perceptron.ipynb": RIGHT,
    "Sample Twö_51208_assignsubmission_file_/perceptron.ipynb": BLANK,
}
MOODLE_FILLED = MOODLE.replace(',,100.00,"Mon', ',100.00,100.00,"Mon').replace(
    ',,100.00,"Tue', ',0.00,100.00,"Tue'
)


def taken_in(course, files):
    collect(course, NAME, zipped(course, files))
    grade(course)
    return course


def european(text):
    return text.replace(",", ";").replace("; ", ", ").replace(".00", ",00")


def id_first(text):
    return re.sub(r'(?m)^("[^"]*"|[^,\n]*),([^,]*)', r"\2,\1", text)


def test_canvas_changes_only_the_final_marks(course, capsys):
    taken_in(course, FROM_CANVAS)
    assert filled(course, CANVAS) == CANVAS_FILLED
    said = capsys.readouterr().out
    assert (
        "40118 (was 7.00)" in said
        and "excused (1): 40120" in said
        and "could not grade (1): 40119" in said
    )
    assert filled(course, "\ufeff" + european(CANVAS)) == "\ufeff" + european(CANVAS_FILLED)
    assert filled(course, "Term 1\n\n" + CANVAS.rstrip()) == "Term 1\n\n" + CANVAS_FILLED.rstrip()
    assert filled(course, id_first(CANVAS)) == id_first(CANVAS_FILLED)
    assert ",1000.00," in filled(course, CANVAS.replace("50.00", '"1,000.00"'))


def test_the_column_is_found_by_name_or_asked_for(course):
    taken_in(course, FROM_CANVAS)
    assert "4.00,50.00," in filled(course, CANVAS.replace("Perceptron", "HW 2: Perceptron"))
    other = CANVAS.replace("Perceptron", "Perceptron quiz")
    with pytest.raises(
        Refusal, match=r"--column. The choices: Quiz \(7300\); Perceptron quiz \(7301\)"
    ):
        filled(course, other)
    for column in ("perceptron quiz", "Perceptron quiz (7301)", "7301"):
        assert "4.00,50.00," in filled(course, other, column=column)
    for text, cause in (
        (CANVAS.replace("Quiz", "Perceptron"), "has 2 columns"),
        (CANVAS.replace("50.00", "0.00"), "Give it points"),
        (CANVAS.replace("50.00", "1.000"), "two ways"),
        (CANVAS.replace("401", "501").replace("Sample", "Other"), "No student"),
        ("id,perceptron\n40117,\n", "is not a Canvas"),
    ):
        with pytest.raises(Refusal, match=cause):
            filled(course, text)
    book = saved(course, "book.csv", CANVAS)
    with pytest.raises(Refusal, match="another file"):
        export(course, NAME, book, book)


def test_moodle_in_any_language_and_never_above_the_maximum(course):
    taken_in(course, FROM_MOODLE)
    term.mark_by_hand(course, "sample-one", extra_credit=1)
    assert filled(course, MOODLE) == MOODLE_FILLED

    def german(text):
        header = "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,"
        header += "Zuletzt (Abgabe),Zuletzt,Feedback\n"
        return header + text.partition("\n")[2].replace("Participant ", "Teilnehmer/in")

    assert filled(course, german(MOODLE)) == german(MOODLE_FILLED)

    resaved = german(MOODLE).replace("100.00", "100")
    assert ",100.00,100," in filled(course, resaved, "cp1252")

    def swapped(text):
        return (
            text.replace("51207", "x")
            .replace("51208", "51207")
            .replace("Participant x", "Participant 51208")
        )

    assert filled(course, swapped(MOODLE)) == swapped(MOODLE_FILLED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_blackboard_keeps_its_encoding_and_quotes(course, encoding):
    taken_in(course, {"Perceptron_sample_01_attempt_2026-03-09-16-07-42_perceptron.ipynb": RIGHT})
    text = "\ufeff" + BLACKBOARD
    assert filled(course, text, encoding) == text.replace("Needs Grading", "40.00")


def test_work_from_the_exchange_finds_its_row_by_login(course):
    submit(course, "sample_01", NAME, RIGHT)
    grade(course)
    assert filled(course, CANVAS) == CANVAS.replace("4.00,,", "4.00,50.00,")


def test_a_match_by_name_alone_is_reported(course, capsys):
    import_roster(course, saved(course, "roster.csv", "id,name\nx1,Sample One\n"))
    submit(course, "x1", NAME, RIGHT)
    grade(course)
    assert "4.00,50.00," in filled(course, CANVAS)
    assert "by name alone, so check them (1): x1" in capsys.readouterr().out


def test_only_final_marks_leave_the_course(course):
    import_roster(course, saved(course, "roster.csv", "id,last name\nabsent,=1+1\n"))
    for student in ("right", "changed"):
        submit(course, student, NAME, RIGHT)
    submit(course, "blank", NAME, BLANK)
    submit(course, "waiting", NAME, RIGHT, timestamp="some time or other")
    course = configure(course, "c.Deadlines.percent = 10")
    due(course, NAME, "2026-03-09 23:59 UTC")
    submit(course, "broken", NAME, BROKEN)
    grade(course)
    points = term.mark_by_hand(course, "right", manual_score=0.5)
    submit(course, "changed", NAME, BLANK)
    rows = term.marks(course)
    assert {student: (row["status"], row["total"]) for student, row in rows.items()} == {
        "absent": ("missing", ""),
        "blank": ("graded", "0"),
        "broken": ("could not grade", ""),
        "changed": ("not graded yet", ""),
        "right": ("graded", f"{FULL - points + 0.5:g}"),
        "waiting": ("awaiting a mark", ""),
    }
    exercises = list(rows["right"])[5:-5]
    assert sum(float(rows["right"][name]) for name in exercises) == float(rows["right"]["total"])
    assert not any(rows["waiting"][name] for name in exercises)
    assert rows["absent"]["last_name"] == "'=1+1"


def test_formulas_stay_text():
    table = as_csv([["=a", "+a", "-a", "@a", "a;=b", " =a", "a-b", -1.5, None]])
    row = next(csv.reader(table.decode().splitlines()))
    assert row == ["'=a", "'+a", "'-a", "'@a", "a;'=b", "' =a", "a-b", "-1.5", ""]


@pytest.mark.parametrize(
    ("files", "student", "page"),
    [
        (FROM_CANVAS, "40118", "twösample_LATE_40118_880577_perceptron-1.ipynb"),
        (FROM_MOODLE, "sample-two", "Sample Twö_51208_assignsubmission_file_/perceptron.html"),
        (
            {"Set 16_s1_attempt_2026-03-09-16-07-42_perceptron.ipynb": BLANK},
            "s1",
            "s1/perceptron.html",
        ),
    ],
)
def test_feedback_goes_back_in_the_form_that_came_in(course, tmp_path, files, student, page):
    taken_in(course, files)
    term.mark_by_hand(course, student, manual_score=0.75)
    returning.show_feedback(course, NAME, tmp_path / "back.zip")
    with zipfile.ZipFile(tmp_path / "back.zip") as archive:
        assert len(archive.namelist()) == len(files) and b"0.75 /" in archive.read(page)
    with pytest.raises(Refusal, match="--zip"):
        returning.show_feedback(course, NAME, None)


def test_the_commands_themselves(course):
    assert "5 students" in run(course, "set16", "roster", saved(course, "book.csv", CANVAS))
    assert "2026-03-10 07:59 UTC" in run(
        course, "set16", "due", NAME, "2026-03-09", "23:59", "-0800"
    )
    assert "Missing (1): sample_05" in run(
        course, "set16", "collect", NAME, zipped(course, FROM_CANVAS)
    )
    grade(course)
    run(course, "set16", "export", NAME, "--into", "../book.csv", "-o", "out.csv")
    assert (course.root / "out.csv").read_bytes().decode() == CANVAS_FILLED


def test_what_canvas_returns_opens_under_the_name_of_the_upload(course, tmp_path):
    packed = zipped(course, {"perceptron.ipynb": RIGHT}).read_bytes()
    files = {
        "one_40117_880231_mine.ipynb": RIGHT,
        "one_40117_880232_helper.py": b"",
        "two_40118_880233_all.zip": packed,
        "three_40119_880234_work.pdf": BROKEN,
    }
    taken_in(course, files)
    assert return_as_zip(course, NAME, tmp_path / "back.zip").unsent == ["40119"]
    with zipfile.ZipFile(tmp_path / "back.zip") as archive:
        first, second = archive.namelist()
        assert [first, second] == ["one_40117_880231_mine.ipynb", "two_40118_880233_all.zip"]
        notebook = nbformat.reads(archive.read(first).decode(), 4)
        nbformat.validate(notebook)
        assert "10 / 10" in HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
        assert b"10 / 10" in zipfile.ZipFile(archive.open(second)).read("perceptron.html")


def test_a_gradebook_as_excel_saves_it(course):
    taken_in(course, FROM_CANVAS)
    assert filled(course, CANVAS, "cp1252") == CANVAS_FILLED
    assert '"One, Sample",40117,001,sample_01,A,4,50.00,80' in filled(course, term.workbook(CANVAS))
    split = CANVAS.replace("Student,", "LastName,FirstName,").replace("\n,", "\n,,")
    split = re.sub(r'"(\w+), Sample"', r"\1,Sample", split).replace("Possible,", "Possible,,")
    assert "One,Sample,40117,001,sample_01,A,4.00,50.00," in filled(course, split)
