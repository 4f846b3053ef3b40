"""A student's feedback, as the files of a platform's bulk upload."""

import io
from collections.abc import Mapping

from autograder import archives
from autograder.course.register import Receipt
from autograder.disk import Files
from autograder.lms.canvas import ANONYMOUS_CANVAS, CANVAS
from autograder.lms.moodle import MOODLE
from autograder.notebook.choose import NOTEBOOK
from autograder.render import ipynb

TAKE_FEEDBACK = (CANVAS.name, ANONYMOUS_CANVAS.name, MOODLE.name)


def as_pages(prefix: str, pages: Mapping[str, bytes]) -> Files:
    return {f"{prefix}{notebook}.html": page for notebook, page in pages.items()}


def can_reply(receipt: Receipt | None) -> bool:
    if not (receipt and receipt.reply and receipt.platform in TAKE_FEEDBACK):
        return False
    name = receipt.upload.lower() or ".ipynb"
    return receipt.platform == MOODLE.name or bool(NOTEBOOK.search(name) or name.endswith(".zip"))


def reply(receipt: Receipt, pages: Mapping[str, bytes]) -> Files:
    """Canvas gives a file the name of the student's own upload, so it has to be of that kind."""
    if receipt.platform == MOODLE.name:
        return as_pages(receipt.reply, pages)
    name = receipt.reply + (receipt.upload or f"{next(iter(pages))}.ipynb")
    if NOTEBOOK.search(name):
        return {name: ipynb.of_pages([page.decode() for page in pages.values()])}
    packed = io.BytesIO()
    archives.write_zip(packed, as_pages("", pages).items())
    return {name: packed.getvalue()}
