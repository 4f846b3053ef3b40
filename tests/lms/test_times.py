"""What each platform says of when work was handed in, and of when it was due."""

import csv
import io

import pytest

from autograder.lms.worksheet import wall_clock
from autograder.operations.attempts import undo_collect
from autograder.operations.due import due
from support import configure, run
from support.platforms import (
    BLANK,
    BRIGHTSPACE,
    NAME,
    RIGHT,
    collect,
    enrol,
    filled,
    grade,
    marks,
    totals,
    work,
)

DUE = "2026-03-09 23:59 Europe/Berlin"
WHO = ["O'One", "Two", "Three", "Four"]
FILES = {
    f"Sample {name.replace(chr(39), '')}_{number}_assignsubmission_file/perceptron.ipynb": RIGHT
    for number, name in enumerate(WHO, 11)
}
ENGLISH = {
    "header": "Identifier,Full name,Email address,Status,Allow submissions from,Due date,"
    "Cut-off date,Grade,Maximum grade,Grade can be changed,Last modified (submission),"
    "Last modified (grade)",
    "participant": "Participant {}",
    "day": ("{}, {} March 2026, 4:07 PM", {9: "Monday", 11: "Wednesday", 13: "Friday"}),
    "statuses": ("Submitted for grading - 1 day 16 hours late", "Draft (not submitted)"),
    "extension": " - Extension granted until: {}",
}
GERMAN = {
    "header": "ID,Vollständiger Name,E-Mail-Adresse,Status,Abgabebeginn,Fälligkeitsdatum,"
    "Letzte Abgabemöglichkeit,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)",
    "participant": "Teilnehmer/in{}",
    "day": ("{}, {}. März 2026, 16:07", {9: "Montag", 11: "Mittwoch", 13: "Freitag"}),
    "statuses": (
        "Zur Bewertung abgegeben - 1 Tag 16 Stunden verspätet",
        "Entwurf (nicht abgegeben)",
    ),
    "extension": " - Verlängerung bis: {}",
}


def worksheet(language):
    """All hand in on the 11th. The second has an extension, and the third an override."""
    (form, weekdays), (submitted, draft) = language["day"], language["statuses"]
    day = {number: form.format(name, number) for number, name in weekdays.items()}.get
    statuses = [submitted, submitted + language["extension"].format(day(13)), submitted, draft]
    out = io.StringIO(newline="")
    for place, name in enumerate(WHO):
        dates = [day(9), day(13), day(13)] if place == 2 else [day(9), "", ""]
        who = [
            language["participant"].format(11 + place),
            f"Sample {name}",
            f"s{place}@example.org",
        ]
        row = [*who, statuses[place], *dates, "", "10.00", "Yes", day(11), "-"]
        csv.writer(out).writerow(row)
    return f"{language['header']}\r\n{out.getvalue()}"


@pytest.fixture
def strict(course):
    course = configure(course, "c.Deadlines.percent = 50")
    due(course, NAME, DUE)
    return course


@pytest.mark.parametrize("language", [ENGLISH, GERMAN], ids=["English", "German"])
def test_moodles_times_extensions_overrides_and_drafts(strict, language):
    collect(strict, FILES)
    grade(strict)
    assert set(totals(strict).values()) == {""}
    assert "--worksheet" in marks(strict)["sample-two"]["note"]
    enrol(strict, "email\n" + "".join(f"s{place}@example.org\n" for place in range(4)))
    for sheet in (worksheet(language), None):
        collect(strict, FILES, sheet)
        assert list(totals(strict).values()) == ["5", "10", "10", "5"]
        assert ["draft" in row["note"] for row in marks(strict).values()] == [0, 0, 0, 1]
    assert filled(strict, worksheet(language)).count(",5.00,10.00,") == 2


@pytest.mark.parametrize(
    "text",
    [
        "Monday, March 9, 2026, 4:07 PM",
        "lundi 9 mars 2026, 16:07",
        "lunes, 9 de marzo de 2026, 4:07 p. m.",
        "segunda, 9 março 2026, 16:07",
        "poniedziałek, 9 marca 2026, 16:07",
        "понедельник, 9 марта 2026, 16:07",
        "2026年 03月 9日(月曜日) 16:07",
        "2026-03-09 16:07:00",
    ],
)
def test_moodles_times_in_other_languages(text):
    assert wall_clock(text) == "2026-03-09 16:07"


def test_a_time_that_cannot_be_read_is_not_guessed():
    for text in ("Montag, 10. März 2026, 16:07", "3/9/2026 16:07", "9 Foo 2026, 16:07"):
        assert wall_clock(text) == text


def test_a_round_through_brightspace(strict):
    enrol(strict, BRIGHTSPACE)
    one, two = "397063-2557369 - Sample One - Mar ", "397064-2557369 - 20002 Sample Twö - Mar "
    taken = collect(
        strict,
        {
            f"{one}9, 2026 926 AM - perceptron.ipynb": BLANK,
            f"{one}9, 2026 1001 PM - perceptron.ipynb": RIGHT,
            f"{one}9, 2026 1005 PM - helper.py": "",
            f"{two}10, 2026 1205 AM/perceptron.ipynb": RIGHT,
            "index.html": "",
        },
    )
    assert not taken.unplaced and taken.late == ["sample_02"]
    assert sorted(work(strict)["sample_01"]) == ["helper.py", "perceptron.ipynb", "timestamp.txt"]
    grade(strict)
    expected = BRIGHTSPACE.replace("4,,#", "4,20.00,#").replace("Twö,Sample,,", "Twö,Sample,,10.00")
    assert filled(strict, BRIGHTSPACE) == expected
    assert filled(strict, BRIGHTSPACE, "cp1252") == expected


def test_several_students_get_an_extension_at_once(strict):
    enrol(strict, "id\na\nb\nc\n")
    extend = ["due", NAME, "2026-03-12 10:00", "--student", "a", "--student"]
    assert "no student 'x'" in run(strict, "set16", *extend, "x", status=1)
    assert not due(strict, NAME).deadlines.register.extensions
    assert "Extensions (2)" in run(strict, "set16", *extend, "b")


def test_undoing_a_worksheet_puts_back_the_times_and_leaves_the_work(strict):
    collect(strict, FILES, worksheet(ENGLISH))
    grade(strict)
    before = marks(strict)
    collect(strict, FILES, worksheet(ENGLISH).replace("Wednesday, 11", "Monday, 16"))
    assert set(totals(strict).values()) == {"5"}
    undo_collect(strict, NAME)
    assert marks(strict) == before


def test_a_worksheet_that_is_older_than_the_zip_gives_no_time(strict):
    collect(strict, FILES, worksheet(ENGLISH))
    collect(strict, dict.fromkeys(FILES, RIGHT + b" "), worksheet(ENGLISH))
    grade(strict)
    assert set(totals(strict).values()) == {""}
