"""Downloads and gradebooks in each platform's form, for a synthetic class."""

import csv
import functools
import io
import re
import zipfile

import openpyxl

from autograder.cli import returning
from autograder.course.gradebook import Gradebook
from autograder.operations import collect as collecting
from autograder.operations.roster import import_roster
from support import as_bytes, assignment, files_in, grade_class, graded, released, solved

NAME = "perceptron"
FULL = assignment(NAME).points
RIGHT, BLANK, BROKEN = as_bytes(solved()), released(NAME), b"%PDF-1.7"

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7300),Perceptron (7301),Current Score\r
,,,,,,Manual Posting,\r
    Points Possible,,,,,5.00,50.00,(read only)\r
"One, Sample",40117,001,sample_01,A,4.00,,80.00\r
"Twö, Sample",40118,002,sample_02,A,EX,7.00,\r
"Three, Sample",40119,003,sample_03,"A, B",,,\r
"Four, Sample",40120,004,sample_04,A,,EX,\r
"Five, Sample",40121,005,sample_05,A,1.00,,20.00\r
"""
MOODLE = """\ufeff\
Identifier,"Full name","Email address",Status,Grade,"Maximum grade","Last modified (submission)",\
"Last modified (grade)","Feedback comments"
"Participant 51207","Sample One",one@example.org,Submitted,,100.00,\
"Monday, 9 March 2026, 4:07 PM",-,"Two
lines, ""kept"" too"
"Participant 51208","Sample Twö",two@example.org,Submitted,,100.00,\
"Tuesday, 10 March 2026, 12:30 AM",-,
"Participant 51209","Sample Three",three@example.org,"No submission",,100.00,-,-,
"""
BLACKBOARD = """\
"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Total [Total Pts: up to 45 Score] |480210"\t\
"Perceptron [Total Pts: 40 Score] |480213"\r
"One"\t"Sample"\t"sample_01"\t"001"\t"0"\t"Needs Grading"\r
"Twö"\t"Sample"\t"sample_02"\t"002"\t"0"\t""\r
"Three"\t"Sample"\t"sample_03"\t"003"\t"0"\t""\r
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,Quiz Points Grade <Numeric MaxPoints:5>,\
Perceptron Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator\r
#397064,#sample_01,One,Sample,4,,#\r
#20002,#sample_02,Twö,Sample,,,#\r
#20003,#sample_03,Three,Sample,,,#\r
"""


def workbook(text):
    """A CSV as Excel would save it: after an empty sheet, with its numbers as numbers."""
    book, out = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet()
    for row in csv.reader(io.StringIO(text)):
        is_number = re.compile(r"[1-9][\d.]*").fullmatch
        sheet.append([float(cell) if is_number(cell) else cell or None for cell in row])
    book.save(out)
    return out.getvalue()


def saved(course, name, content, encoding="utf-8"):
    path = course.root.parent / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def zipped(course, files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved(course, "download.zip", out.getvalue())


def collect(course, files, worksheet=None, name=NAME, **options):
    sheet = worksheet and saved(course, "sheet.csv", worksheet)
    return collecting.collect(course, name, zipped(course, files), sheet, **options)


def enrol(course, text):
    return import_roster(course, saved(course, "roster.csv", text))


def work(course):
    return {student: files_in(course.submitted(student, NAME)) for student in course.students(NAME)}


def totals(course):
    return {student: row["total"] for student, row in marks(course).items()}


def students(course):
    with Gradebook(course) as book:
        return book.students()


@functools.cache
def _graded(files):
    return graded(dict(files))


def grade(course):
    """The real grader, which here runs each distinct submission only once."""

    def mapper(job, submissions):
        return ((key, _graded(tuple(files.items()))) for key, files in submissions)

    return grade_class(course, NAME, mapper)


def marks(course):
    """The rows of `set16 export`, by student."""
    path = course.root.parent / "marks.csv"
    returning.show_export(course, NAME, path, None, None)
    return {
        row["student_id"]: row
        for row in csv.DictReader(io.StringIO(path.read_text(encoding="utf-8")))
    }


def filled(course, content, encoding="utf-8", column=None):
    out = course.root.parent / "out.csv"
    returning.show_export(course, NAME, out, saved(course, "book.csv", content, encoding), column)
    return out.read_bytes().decode(encoding)


def mark_by_hand(course, student, **values):
    """Sets these on the first marked cell, through nbgrader's API. Returns the cell's points."""
    from nbgrader import api

    part = next(part for part in assignment(NAME).lessons[0].cells if part.points)
    with api.Gradebook(f"sqlite:///{course.gradebook}", course.id) as book:
        found = book.find_grade(part.grade_id, NAME, NAME, student)
        for key, value in values.items():
            setattr(found, key, value)
        book.db.commit()
    return part.points
