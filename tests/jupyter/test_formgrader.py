"""A term's round in Chromium, against the instructor's JupyterLab and a student's, on loopback."""

import re
import stat

import pytest
from playwright.sync_api import expect

from support import as_bytes, make_course, mistake, solved, submit
from support.jupyterlab import jupyterlab, new_page, press
from support.stock import PASTED, gradebook, nbgrader

NAME = "perceptron"
pytestmark = pytest.mark.xdist_group("native-jupyter")


@pytest.fixture(scope="module")
def instructor(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("jupyter") / "course", NAME)
    with jupyterlab(course.root) as address:
        yield course, address


def test_the_whole_round(instructor, browser, tmp_path):
    course, address = instructor
    desk = tmp_path / "desk"
    desk.mkdir()
    (desk / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(course.root / 'exchange')!r}")
    with jupyterlab(desk) as desk_address:
        teacher = new_page(browser, address())
        teacher.goto(f"{address()}formgrader")
        press(teacher, "td.assign a")
        press(teacher, "td.release a")

        student = new_page(browser, desk_address())
        student.goto(f"{desk_address()}lab")
        student.get_by_role("menuitem", name="Nbgrader").click()
        student.get_by_role("menuitem", name="Assignment List").click()
        student.locator("#released_assignments_list").get_by_role("button", name="Fetch").click()
        fetched = student.locator("#fetched_assignments_list")
        fetched.get_by_text(NAME).first.click()
        slip, source = mistake(NAME, "sign_eta")
        (desk / NAME / f"{NAME}.ipynb").write_bytes(as_bytes(solved(sign_eta=source)))
        fetched.get_by_role("button", name="Validate").click()
        expect(student.locator(".jp-Dialog")).to_contain_text(slip.replace("`", "")[:20])
        student.screenshot(path=tmp_path / "validate.png")
        student.locator(".jp-Dialog").get_by_role("button", name="OK").click()
        fetched.get_by_role("button", name="Submit").click()
        submitted = student.locator("#submitted_assignments_list")
        expect(submitted.get_by_role("button", name="Fetch Feedback")).to_be_visible()

        press(teacher, "td.collect a")
        teacher.screenshot(path=tmp_path / "assignments.png")
        teacher.locator("td.num-submissions a").click()
        row = f"tr:has(td.student-id:text-is('{course.students(NAME)[-1]}'))"
        press(teacher, f"{row} td.autograde a")
        expect(teacher.locator(f"{row} td.score")).to_have_text("9 / 10")
        teacher.screenshot(path=tmp_path / "submissions.png")
        teacher.locator(f"{row} td.student-name a").click()
        teacher.locator("td.name a").click()
        expect(teacher.locator("input#train")).to_have_attribute("placeholder", "3")
        expect(teacher.locator("body")).to_contain_text(slip)
        for field, text in (
            ("input#sign_eta", "0.5"),
            ("textarea#sign_eta-answer-comment", "Half for the idea."),
        ):
            with teacher.expect_response(lambda response: response.request.method == "PUT"):
                teacher.locator(field).fill(text)
                teacher.locator(field).blur()
        teacher.screenshot(path=tmp_path / "marking.png")
        teacher.goto(f"{address()}formgrader/manage_submissions/{NAME}")
        for step in ("autograde", "generate-feedback", "release-feedback"):
            press(teacher, f"{row} td.{step} a")

        submitted.get_by_role("button", name="Fetch Feedback").click()
        expect(submitted.get_by_text("view feedback")).to_be_visible()
        (feedback,) = desk.glob(f"{NAME}/feedback/*/{NAME}.html")
        student.goto(feedback.as_uri())
        expect(student.locator(".score")).to_have_text("9.5 / 10")
        expect(student.locator("blockquote", has_text="Half for the idea.")).to_be_visible()

    exchange = course.root / "exchange"
    writable = {path for path in course.root.rglob("*") if path.lstat().st_mode & stat.S_IWOTH}
    inbound = exchange / course.id / "inbound"
    assert writable == {exchange, inbound, *inbound.iterdir()}
    assert exchange.stat().st_mode & stat.S_ISVTX


IMAGE = "<img src=x onerror=alert(1)>"
MARKDOWN = [
    f"<script>alert(1)</script>{IMAGE}<svg onload=alert(1)></svg>"
    f"<iframe srcdoc='{IMAGE}'></iframe>",
    "[one](javascript:alert(1)) <a href='javascript:alert(1)'>two</a> <javascript:alert(1)>",
    '![three](x"onerror=alert(1))',
    r"$\href{javascript:alert(1)}{four}$ \\(\href{javascript:alert(1)}{five}\\)",
    "&dollar;&bsol;href{javascript:alert(1)}{six}&dollar;",
    "&#36;&#92;href{javascript:alert(1)}{seven}&#36;",
    f"</div>\n\n```mermaid\n{IMAGE}\n```\n\n$$ {IMAGE} $$",
    "# train",
]
DISPLAYS = f"""\
from IPython.display import HTML, SVG, Javascript, Latex, Markdown, display
display(HTML("{IMAGE}"), SVG("<svg onload='alert(1)'/>"))
display(Javascript("alert(1)"), Markdown("{IMAGE}"))
display(Latex(r"$\\href{{javascript:alert(1)}}{{x}}$"))
display({{"image/png": 'x" onerror="alert(1)'}}, raw=True)
print("{IMAGE}")
raise ValueError("{IMAGE}")"""


def test_nothing_of_a_students_runs_in_formgrader(instructor, browser, tmp_path):
    course, address = instructor
    notebook = solved(update=f"def update(*_):\n    raise ValueError('{IMAGE}')")
    saved = {
        "text/html": IMAGE,
        "image/svg+xml": "<svg onload='alert(1)'/>",
        "application/javascript": "alert(1)",
    }
    for cell in notebook["cells"]:
        cell["metadata"]["tags"] = [f'">{IMAGE}']
        if cell["cell_type"] == "code":
            cell["outputs"] = [
                {
                    "output_type": "display_data",
                    "data": {**saved, "text/plain": IMAGE},
                    "metadata": {},
                }
            ]
        elif cell["metadata"].get("nbgrader", {}).get("solution"):
            cell["source"] = "\n\n".join(
                ["My answer is $a < b$. ![](attachment:dot.png)", *MARKDOWN]
            )
            cell["attachments"] = {
                **PASTED,
                "bad.png": {"image/png": 'iVBORw0KGgo" onerror="alert(1)'},
            }
    notebook["cells"] += [
        {"cell_type": kind, "source": text} for text in MARKDOWN for kind in ("markdown", "raw")
    ]
    notebook["cells"] += [{"cell_type": "code", "source": DISPLAYS}]
    student = f'";alert(1);"">{IMAGE}'
    submit(course, student, NAME, notebook, file=f"{IMAGE}.ipynb")
    nbgrader(course, "autograde", NAME, "--student", student)
    with gradebook(course) as book:
        submission = book.find_submission_notebook(NAME, NAME, student).id

    page, alerts = new_page(browser, address()), []
    page.on("dialog", lambda dialog: (alerts.append(page.url), dialog.dismiss()))
    listings = [f"manage_submissions/{NAME}", f"gradebook/{NAME}/{NAME}", "manage_students"]
    for path in [*listings, f"manage_students/{student}", f"manage_students/{student}/{NAME}"]:
        page.goto(f"{address()}formgrader/{path}")
        expect(page.locator("td.score").first).to_contain_text("/")
        assert page.locator("img[onerror]").count() == 0, path
    page.goto(f"{address()}formgrader/submissions/{submission}/")
    page.locator("#why-xor-comment").scroll_into_view_if_needed()
    page.screenshot(path=tmp_path / "hostile.png")
    expect(page.locator("#train")).to_have_attribute("placeholder", "3")
    expect(page.locator("a.name-shown")).to_have_text(student)
    expect(page.locator("main")).to_contain_text("My answer is")
    expect(page.locator("main .nbgrader_cell img")).to_have_js_property("naturalWidth", 1)
    active = "script, svg, iframe, [onerror], [onload], [href^='javascript' i]"
    assert page.locator(f"main :is({active}), nav img").count() == 0
    # MathJax comes from the internet. It would act on any text outside code.
    page.locator("main :is(pre, code)").evaluate_all("all => all.forEach(one => one.remove())")
    assert not re.search(r"\\href", page.locator("main").text_content())
    assert alerts == []
