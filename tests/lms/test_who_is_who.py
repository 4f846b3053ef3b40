"""Each file reaches its own student, whatever anyone is called and whatever they call it."""

import functools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.archives import Entry
from autograder.cli.handing import show_collect, show_roster
from autograder.course.gradebook import Student
from autograder.course.identity import identify
from autograder.lms import downloads
from support import killed_at
from support.platforms import (
    BLANK,
    CANVAS,
    MOODLE,
    NAME,
    RIGHT,
    collect,
    enrol,
    grade,
    mark_by_hand,
    marks,
    saved,
    students,
    totals,
    work,
    zipped,
)

NAMES = [
    *["Lin An", "Li Nan", "An Lin", "Sample O'One", "Sample O One", "Sample One", "Sample One"],
    *["Sämple Öne", "Sample de_la_Two", "Sample Two-Three", "Group_1", "Sample 2024", "样 本"],
    *["Sample Late", "Sample - Four", "Mononym", "Sample Attempt_2"],
]
LOGINS = ["a", "a_b", "b", "a_b_c", "perceptron_b", "b_1", "1_2", "attempt", "o'ne", "x.y"]
# Pieces from which a student makes a file's name. They hold the first classmate's ids.
PIECES = [
    *["perceptron", "LATE", "40117", "880231", "990000", "3", "10", "2027", "text.html", "a", "b"],
    *["51207_assignsubmission_file", "attempt_2026-03-09-16-07-42", "anon_aB3xy", " - "],
    *["397063-2557369 - Lin An - Sep 24, 2024 926 PM - ", "Lin An"],
]
FILES = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda parts: "_".join(parts) + ".ipynb")


def in_canvas(place, name, login, file, number):
    first, _, last = name.rpartition(" ")
    squeezed = re.sub(r"\W", "", re.sub(r"_(\d+)_", r"\1", f"{last}, {first}").lower())
    late = "_LATE" * (place % 3 == 1)
    return str(40117 + place), f"{squeezed}{late}_{40117 + place}_{880231 + number}_{file}"


def in_moodle(joint, place, name, login, file, number):
    folder = name.replace("_", " ").replace("'", "")
    return str(51207 + place), f"{folder}_{51207 + place}_assignsubmission_file{joint}{file}"


def in_blackboard(place, name, login, file, number):
    return login, f"Set_16_a_{login}_attempt_2026-03-09-16-07-42_{file}"


def in_brightspace(joint, place, name, login, file, number):
    key = str(397063 + place)
    return key, f"{key}-2557369 - {name} - Sep 24, 2024 926 PM{joint}{file}"


FORMS = {
    "Canvas": [in_canvas],
    "Moodle": [functools.partial(in_moodle, joint) for joint in ("/", "_/", "_")],
    "Blackboard": [in_blackboard],
    "Brightspace": [functools.partial(in_brightspace, joint) for joint in ("/", " - ")],
}


@pytest.mark.parametrize("platform", FORMS)
@settings(max_examples=250)
@given(st.data())
def test_no_name_of_a_person_or_a_file_misplaces_work(platform, data):
    form, has_roster = data.draw(st.sampled_from(FORMS[platform])), data.draw(st.booleans())
    size = data.draw(st.integers(1, 6))
    names, logins = data.draw(st.permutations(NAMES)), data.draw(st.permutations(LOGINS))
    roster, owners, entries = {}, {}, []
    for place, name, login in zip(range(size), names, logins, strict=False):
        for file in data.draw(st.lists(FILES, min_size=1, max_size=2, unique=True)):
            key, path = form(place, name, login, file, len(entries))
            owners[path] = key, login
            entries.append(Entry(path))
        if platform == "Blackboard":
            side = f"Name: {name} ({login})".encode()
            path = form(place, name, login, "", 0)[1][:-1] + ".txt"
            owners[path] = key, login
            entries.append(Entry(path, read=lambda side=side: side))
        first, _, last = name.rpartition(" ")
        roster[login] = Student(login, first, last, None, key if platform == "Canvas" else None)

    delivery = downloads.sort_out(entries, NAME, roster if has_roster else {}, zipped=True)
    assert delivery.platform == platform
    placed = 0
    found = identify([attempt.person for attempt in delivery.attempts], roster)
    for place, attempt in enumerate(delivery.attempts):
        for entry in attempt.entries.values():
            key, login = owners[entry.path]
            assert attempt.receipt.key == key and found.get(place, login) == login
            assert platform != "Canvas" or attempt.receipt.late == (int(key) % 3 == 2)
            placed += 1
    assert placed + len(delivery.unplaced) == len(entries)
    # Only Canvas's names can have two readings, and a roster settles those.
    assert not delivery.unplaced or (platform == "Canvas" and not has_roster)


def test_a_students_part_of_a_canvas_name_decides_nothing(course):
    taken = collect(
        course,
        {
            "onesample_40117_880231_perceptron.ipynb": "1",
            "twosample_40118_880232_x_LATE_40117_990000_perceptron.ipynb": "2",
            "threesample_40119_880233_perceptron_LATE_3_10_2027.ipynb": "3",
            "foursample_40120_880234_40117_880299_perceptron.ipynb": "4",
        },
    )
    assert {key: [*files.values()] for key, files in work(course).items()} == {
        str(40116 + number): [str(number).encode()] for number in range(1, 5)
    }
    assert not taken.late and not taken.unplaced


def test_two_readings_place_nothing_until_the_roster_tells(course):
    files = {"onesample_40117_880231_880500_perceptron.ipynb": "1", "b_40118_text.html": ""}
    assert "more than one way" in collect(course, files).unplaced[0]
    assert list(work(course)) == ["40118"]
    enrol(course, CANVAS)
    assert not collect(course, files).unplaced and "sample_01" in work(course)


def test_a_blackboard_student_cannot_forge_the_side_file(course):
    own, other = (f"Perceptron_{login}_attempt_2026-03-09-16-07-42" for login in ("a_b", "b"))
    files = {f"{own}_.txt": "Name: Other (b)", f"{own}_p.ipynb": "1", f"{other}_p.ipynb": "2"}
    collect(course, files)
    assert {key: found["p.ipynb"] for key, found in work(course).items()} == {
        "a_b": b"1",
        "b": b"2",
    }


ONE, TWO = (
    f"Sample {who}_assignsubmission_file/perceptron.ipynb" for who in ("One_51207", "Twö_51208")
)


def test_names_that_run_together_alike_are_two_people(course):
    enrol(course, "id,name\nlin,Lin An\n")
    collect(course, {"Li Nan_7_assignsubmission_file/perceptron.ipynb": "1"})
    assert list(work(course)) == ["li-nan"]


def test_a_guess_is_shown_everywhere_and_gives_way_to_the_worksheet(course, capsys):
    enrol(course, "id,name,email\nother,Sample One,other@example.org\n")
    show_collect(course, NAME, zipped(course, {ONE: RIGHT}), None)
    assert "by name alone (1): other (handed in as Sample One)" in capsys.readouterr().out
    grade(course)
    mark_by_hand(course, "other", manual_score=0.5)
    assert "by name alone" in marks(course)["other"]["note"]
    assert "Matched by name alone" in course.report(NAME).read_text()

    assert collect(course, {ONE: RIGHT}, MOODLE).moves == {"other": "one@example.org"}
    for _ in range(2):
        assert totals(course) == {"one@example.org": "8.5", "other": ""}
        assert (
            not marks(course)["one@example.org"]["note"] and not course.feedback("other").exists()
        )
        collect(course, {ONE: RIGHT})
    assert students(course)["other"].email == "other@example.org"


def test_a_worksheet_that_bears_a_guess_out_ends_the_doubt(course):
    enrol(course, "id,name,email\ns1,Sample One,one@example.org\n")
    collect(course, {ONE: RIGHT})
    assert not collect(course, {ONE: RIGHT}, MOODLE).moves
    grade(course)
    assert (marks(course)["s1"]["total"], marks(course)["s1"]["note"]) == ("10", "")


@pytest.mark.parametrize("roster_first", [True, False])
def test_guesses_change_places_when_a_roster_brings_the_ids(course, capsys, roster_first):
    files = {"onesample_40117_880231_p.ipynb": RIGHT, "twosample_40118_880232_p.ipynb": BLANK}
    steps = [
        lambda: enrol(course, "id,name\na,Sample One\nb,Sample Two\n"),
        lambda: collect(course, files),
    ]
    for step in steps if roster_first else reversed(steps):
        step()
    grade(course)
    mark_by_hand(course, "a", manual_score=0.5)
    assert totals(course) == {"a": "8.5", "b": "0"} and marks(course)["a"]["note"]
    show_roster(course, saved(course, "ids.csv", "id,lms_user_id\na,40118\nb,40117\n"))
    assert "perceptron: from a to b" in capsys.readouterr().out
    assert totals(course) == {"a": "0", "b": "8.5"} and not marks(course)["a"]["note"]
    assert not collect(course, files).moves and totals(course) == {"a": "0", "b": "8.5"}


def test_a_namesake_never_takes_the_place_of_work_that_is_here(course):
    enrol(course, "id,name,email\ns1,Sample One,one@example.org\n")
    collect(course, {ONE: "1"}, MOODLE)
    collect(course, {ONE.replace("51207", "51300"): "2"})
    found = {key: files["perceptron.ipynb"] for key, files in work(course).items()}
    assert found == {"s1": b"1", "sample-one-51300": b"2"}


def test_the_true_owner_takes_back_their_place_from_a_guess(course):
    enrol(course, "id,name,email\ns2,Sample One,two@example.org\n")
    collect(course, {ONE: "guessed"})
    collect(course, {TWO: "own"}, MOODLE)
    found = {key: files["perceptron.ipynb"] for key, files in work(course).items()}
    assert found.pop("s2") == b"own" and list(found.values()) == [b"guessed"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of a fork beside pytest's own thread
@pytest.mark.parametrize("writes", range(1, 11))
def test_a_killed_moodle_collect_makes_no_second_class(course, writes):
    files = {f"Sample N{n}_{n}_assignsubmission_file/perceptron.ipynb": str(n) for n in range(1, 5)}
    assert killed_at(writes, lambda: collect(course, files))
    collect(course, files)
    enrol(course, "id,name\n" + "".join(f"s{n},Sample N{n}\n" for n in range(1, 5)))
    assert list(students(course)) == list(work(course)) == ["s1", "s2", "s3", "s4"]


FROM_BRIGHTSPACE = "{}-2557369 - Sample One - Mar 9, 2026 407 PM - perceptron.ipynb".format


def test_a_guess_never_replaces_work_that_came_another_way(course):
    enrol(course, "id,name\ns1,Sample One\n")
    collect(course, {"s1.ipynb": "own"})
    assert collect(course, {FROM_BRIGHTSPACE(102): "other"}).strangers == ["sample-one-102"]
    assert work(course)["s1"]["perceptron.ipynb"] == b"own"


@pytest.mark.parametrize(
    "file", ["one_401_9001_p.ipynb", "HW_a_attempt_2026-03-09-18-07-42_p.ipynb"]
)
def test_a_name_inside_a_students_folder_is_no_platforms(course, file):
    enrol(course, "id,lms_user_id\na,401\nb,402\n")
    collect(course, {f"b/{file}": "b's"})
    assert list(work(course)) == ["b"]


def test_brightspaces_number_is_not_taken_for_a_student_number(course):
    collect(course, {FROM_BRIGHTSPACE(397063): RIGHT})
    enrol(course, "OrgDefinedId,Name\n397063,Other Person\n500007,Sample One\n")
    assert list(work(course)) == ["500007"]


def test_a_corrected_roster_moves_work_but_a_new_email_does_not(course):
    enrol(course, "id,lms_user_id\na,402\nb,401\n")
    collect(course, {"a_401_9001_p.ipynb": "a", "b_402_9002_p.ipynb": "b"})
    enrol(course, "id,lms_user_id,email\na,401,\nb,402,\nc,,one@example.org\n")
    collect(course, {"Sample One_51207_assignsubmission_file/p.ipynb": "c"}, MOODLE)
    enrol(course, "id,email\nc,new@example.org\n")
    assert {key: files["p.ipynb"].decode() for key, files in work(course).items()} == dict(
        a="a", b="b", c="c"
    )
