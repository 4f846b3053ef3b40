"""Keeps students' names as text in Formgrader, whose templates escape nothing.

A student chooses the name of their folder, with `nbgrader submit --student`, and so their id.
"""

import html
import re
from typing import Any
from urllib.parse import quote

from nbgrader.server_extensions.formgrader.base import BaseHandler

THEIRS = ("student", "first_name", "last_name", "notebook_path", "filename")


def _escaped(resources: dict[str, Any]) -> dict[str, Any]:
    return {key: html.escape(value) if key in THEIRS and value else value for key, value in resources.items()}


class _Exporter:
    def __init__(self, handler: BaseHandler) -> None:
        self.stock = handler.settings["nbgrader_exporter"]

    def from_filename(self, filename: str, resources: dict[str, Any]) -> Any:
        return self.stock.from_filename(filename, resources=_escaped(resources))


def escape_names() -> None:
    stock = BaseHandler.render

    def render(handler: BaseHandler, name: str, **values: Any) -> str:
        if "student_id" in values:  # It lands in HTML, in a link, and in a script's string that becomes a link.
            values["student_id"] = re.sub(r"[^\w .@+,'()-]", lambda found: quote(found[0], ""), values["student_id"])
        if "resources" in values:
            values["resources"] = _escaped(values["resources"])
        return stock(handler, name, **values)

    BaseHandler.render, BaseHandler.exporter = render, property(_Exporter)
