import pytest

from autograder.course.gradebook import Student
from autograder.errors import Refusal
from autograder.operations.roster import import_roster
from support.platforms import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, saved, students, workbook

CLEAN = 'id,first_name,last_name,email\n007,Sample,"One, Jr.",one@example.org\n'
CLEAN += "008,Sample,Twö,two@example.org\n"
CLASS = [
    Student("007", "Sample", "One, Jr.", "one@example.org"),
    Student("008", "Sample", "Twö", "two@example.org"),
]


def enrolled(course, text, encoding="utf-8"):
    import_roster(course, saved(course, "roster.csv", text, encoding))
    return list(students(course).values())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        ("sep=;\r\n" + CLEAN.replace(",", ";").replace("; ", ", ").replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace(",", "\t").replace("\t ", ", "), "utf-16"),
        ("Class list, term 1\n\n" + CLEAN.replace("\n", "\n,,,\n"), "utf-8"),
        (
            CLEAN.replace(
                "id,first_name,last_name,email", "Student ID, First Name, SURNAME, E-mail"
            ),
            "utf-8",
        ),
        (CLEAN.replace("007", '="007"').replace("008", " 008 ").replace("\n", "\r"), "utf-8"),
        (CLEAN + CLEAN, "utf-8"),
    ],
)
def test_a_roster_as_people_save_it(course, text, encoding):
    assert enrolled(course, text, encoding) == CLASS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        (CLEAN.partition("\n")[2], "no header row"),
        ("id,name\n", "no students"),
        (CLEAN + "007,Other,One,\n", "line 4: the id 007 is also on line 2"),
        (CLEAN + ",Sample,Three,\n", "line 4 has no id"),
        (CLEAN + ",Sample,Three,three@example.org\n", "line 4 has no id"),
        (CLEAN + "../x,Sample,Three,\n", "cannot name a folder"),
        (CLEAN + "1.23E+11,Sample,Three,\n", "Format ids as text"),
        (CLEAN + "2 students\n", "line 4: '2 students' looks like a remark"),
        (CLEAN.replace('"', ""), "line 2 has more cells"),
        (CLEAN.replace('Jr."', "Jr."), "line 2: a quotation mark"),
        (b"PK\x03\x04", "workbook"),
        ("id,group\n1,A\n1,B\n", "line 3: 1 is in a second group"),
    ],
)
def test_a_roster_that_is_unclear_changes_nothing(course, text, cause):
    with pytest.raises(Refusal, match=cause):
        enrolled(course, text)
    assert not students(course)


def test_a_roster_as_a_workbook(course):
    assert enrolled(course, workbook(CLEAN)) == CLASS
    assert enrolled(course, workbook("id\n123456789012\n"))[-1].id == "123456789012"


def test_a_second_roster_updates_and_removes_nobody(course):
    enrolled(course, CLEAN)
    assert enrolled(course, "id,name\n008,<i>Other</i> Name\n") == [
        CLASS[0],
        Student("008", "‹i›Other‹/i›", "Name", "two@example.org"),
    ]
    with pytest.raises(Refusal, match="leading zeros"):
        enrolled(course, "id\n7\n")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (CANVAS, Student("sample_01", "Sample", "One", None, "40117")),
        (CANVAS.replace("40117", "40117.0"), Student("sample_01", "Sample", "One", None, "40117")),
        (
            "LastName,FirstName,ID,SIS Login ID,Quiz (1)\nO'Ne,Sample,401,s.o'ne@example.org,\n",
            Student("s.o-ne@example.org", "Sample", "O'Ne", None, "401"),
        ),
        (BRIGHTSPACE, Student("sample_01", "Sample", "One")),
        (MOODLE, Student("one@example.org", "Sample", "One", "one@example.org")),
        (BLACKBOARD, Student("sample_01", "Sample", "One")),
    ],
)
def test_a_platforms_gradebook_is_a_roster(course, text, first):
    assert enrolled(course, text)[0] == first
