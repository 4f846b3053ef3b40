"""Formgrader, in Chromium, shows and sends what `set16` does."""

import json
from datetime import datetime

import pytest
from playwright.sync_api import expect

from autograder.course.gradebook import Gradebook
from autograder.operations.due import due
from support import (
    configure,
    exported_rows,
    files_in,
    grade_class,
    make_course,
    mistake,
    solved,
    submit,
)
from support.jupyterlab import jupyterlab, new_page, press
from support.stock import by_hand

NAME = "perceptron"
WRONG = solved(predict=mistake(NAME, "predict")[1])
pytestmark = pytest.mark.xdist_group("formgrader-marks")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("marks") / "course", NAME)
    course = configure(course, "c.Deadlines.percent = 20")
    with jupyterlab(course.root) as address:
        yield course, address


@pytest.fixture
def course(server):
    return server[0]


@pytest.fixture
def visit(server, browser):
    page = new_page(browser, server[1]())
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    def go(path):
        page.goto(f"{server[1]()}formgrader/{path}")
        return page

    yield go
    assert [error for error in errors if "MathJax" not in str(error)] == []


def row(student):
    return f"tr:has(td.student-id:text-is('{student}'))"


def marking_page(visit, course, student):
    with Gradebook(course) as book:
        query = """SELECT n.id FROM submitted_notebook n
                   JOIN submitted_assignment s ON s.id = n.assignment_id WHERE student_id = ?"""
        ((notebook,),) = book.rows(query, student)
    page = visit(f"submissions/{notebook}/")
    page.wait_for_function("formgrader.grades?.loaded && formgrader.comments?.loaded")
    return page


def enter(page, field, text):
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.locator(field).fill(text)
        page.locator(field).blur()


def test_the_lists_have_the_marks_of_the_export(course, visit, tmp_path):
    due(course, NAME, "2026-03-09 12:00 UTC")
    submit(course, "late", NAME, solved(), timestamp="2026-03-10 12:00 UTC")
    for student in ("damaged", "changed"):
        submit(course, student, NAME, solved())
    grade_class(course)
    by_hand(course, "damaged", "predict", manual_score=1)
    submit(course, "damaged", NAME, b"%PDF")
    grade_class(course)
    submit(course, "changed", NAME, WRONG)

    page = visit(f"manage_submissions/{NAME}")
    expect(page.locator(f"{row('late')} td.score")).to_have_text("8 / 10")
    expect(page.locator(f"{row('late')} td.status")).to_contain_text("2 taken off")
    expect(page.locator(f"{row('late')} td.student-name")).to_have_text("late")
    for student, status in (("damaged", "could not grade"), ("changed", "not graded yet")):
        expect(page.locator(f"{row(student)} td.status .label")).to_have_text(status)
        expect(page.locator(f"{row(student)} td.score")).to_be_empty()
    page.screenshot(path=tmp_path / "submissions.png")

    scores = visit(f"gradebook/{NAME}/{NAME}").locator("td.score")
    for text in ("8 / 10", "could not grade", "not graded yet"):
        expect(scores.filter(has_text=text)).to_have_count(1)
    page.screenshot(path=tmp_path / "notebooks.png")
    for path in ("manage_students/late", f"manage_students/late/{NAME}"):
        expect(visit(path).locator("td.score")).to_contain_text("8 / 10")
    students = visit("manage_students").locator("tr:has(td.id:text-is('late'))")
    expect(students.locator("td.score")).to_have_text("8 / 10")
    expect(students.locator("td.name")).to_have_text("late")
    expect(visit("gradebook").locator("td.score")).to_have_text("8 / 10")

    page = marking_page(visit, course, "damaged")
    expect(page.locator("#set16-banner")).to_contain_text(
        "could not grade. perceptron.ipynb is a PDF"
    )
    assert "def predict" not in page.locator("main").inner_text()
    page.screenshot(path=tmp_path / "damaged.png")


def test_each_flag_names_its_answer_and_can_be_cleared(course, visit, tmp_path):
    submit(course, "ann", NAME, WRONG)
    grade_class(course)
    page = marking_page(visit, course, "ann")
    enter(page, "input#predict_extra_credit", "0.5")
    enter(page, "input#why-xor_extra_credit", "1")
    enter(page, "textarea#predict-answer-comment", "Look at ties.")
    expect(page.locator("#set16-banner")).to_contain_text("graded: 9.5 / 10")

    submit(course, "ann", NAME, solved())
    grade_class(course)
    enter(page, "input#predict", "0")  # on the page that still shows the first attempt
    expect(page.locator(".modal")).to_contain_text("Not saved: a newer attempt")
    flagged = "td.flagged .glyphicon-flag"
    expect(visit(f"manage_students/ann/{NAME}").locator(flagged)).to_have_count(1)

    page = marking_page(visit, course, "ann")
    reviews = page.locator(".set16-review")
    expect(reviews).to_contain_text(["your mark for predict.", "your comment for predict-answer."])
    page.screenshot(path=tmp_path / "flags.png")
    for left in (1, 0):
        reviews.first.get_by_role("button", name="Resolve").click()
        expect(reviews).to_have_count(left)
    expect(visit(f"manage_students/ann/{NAME}").locator("td.score")).to_have_text("11.5 / 10")
    assert page.locator(flagged).count() == 0
    assert [exported_rows(course)["ann"][key] for key in ("total", "note")] == ["11.5", ""]


def test_only_fresh_final_pages_are_released(course, visit):
    for student in ("bob", "cyd"):
        folder = submit(course, student, NAME, WRONG, timestamp="2026-03-01 12:00:00 UTC")
        (folder / "submission_secret.txt").write_text(student)
    grade_class(course)
    page = visit("manage_assignments")
    press(page, "td.generate-feedback a")
    by_hand(course, "bob", "predict", manual_score=1.25)
    submit(course, "cyd", NAME, solved())
    press(page, "td.release-feedback a")
    (sent,) = files_in(course.root / "exchange" / course.id / "feedback").values()
    assert b"Feedback for bob" in sent and b"9.25 / 10" in sent


def test_the_preview_copy_is_not_what_is_released(course, visit):
    blank = files_in(course.release(NAME))
    (course.release(NAME) / f"{NAME}.ipynb").write_text(json.dumps(solved()))
    (course.release(NAME) / "Untitled.ipynb").write_text(json.dumps(solved()))
    press(visit("manage_assignments"), "td.release a")
    assert files_in(course.root / "exchange" / course.id / "outbound" / NAME) == blank


def test_a_restored_backup_is_marked_on_its_own_notebook(course, visit):
    submit(course, "eve", NAME, WRONG)
    grade_class(course)
    address, backup = marking_page(visit, course, "eve").url, course.gradebook.read_bytes()
    submit(course, "eve", NAME, solved())
    grade_class(course)
    course.gradebook.rename(course.root / "newer.db")
    course.gradebook.write_bytes(backup)
    submit(course, "eve", NAME, WRONG)
    page = visit(address.partition("formgrader/")[2])
    expect(page.locator("body")).to_contain_text("is not the one that was graded")
    grade_class(course)
    enter(marking_page(visit, course, "eve"), "input#predict", "1")
    assert exported_rows(course)["eve"]["total"] == "9"


def test_two_courses_on_one_server_keep_their_own_gradebooks(course, visit):
    submit(course, "fay", NAME, WRONG)
    grade_class(course)
    due(course, NAME, "none")
    marking_page(visit, course, "fay")
    other = make_course(course.root / "other", NAME)
    try:
        page = visit("../formgrader?path=other")
        page.locator("td.edit a").click()
        page.locator("input.modal-duedate").fill("2026-01-09T23:59")
        page.locator("button.save").click()
        expect(page.locator("td.duedate")).to_contain_text("2026-01-09")
    finally:
        visit("../formgrader")
    assert due(other, NAME).deadlines.due and not due(course, NAME).deadlines.due


def test_a_refusal_is_one_line(course, visit, tmp_path):
    submit(course, "dee", NAME, b"")
    page = visit(f"manage_submissions/{NAME}")
    page.locator(f"{row('dee')} td.autograde a").click()
    expect(page.locator(".modal-body > div > p")).to_contain_text("could not be graded")
    assert "is empty" in page.locator(".modal").inner_text()
    assert "Traceback" not in page.locator(".modal").inner_text()
    page.screenshot(path=tmp_path / "refusal.png", animations="disabled")


@pytest.mark.parametrize("zone", ["UTC-5", "EST", "America/New_York", "-0500", "Mars/Olympus"])
def test_a_due_date_means_what_it_does_to_set16(course, visit, zone):
    due(course, NAME, "none")
    page = visit("manage_assignments")
    page.locator("td.edit a").click()
    page.locator("input.modal-duedate").fill("2026-01-09T23:59")
    page.locator("input.modal-timezone").fill(zone)
    page.locator("button.save").click()
    if zone == "Mars/Olympus":
        expect(page.locator("#error-modal")).to_contain_text("no time zone called")
        assert due(course, NAME).deadlines.due is None
    else:
        expect(page.locator("td.duedate")).to_have_text("2026-01-10 04:59:00 UTC")
        assert due(course, NAME).deadlines.due == datetime(2026, 1, 10, 4, 59)
