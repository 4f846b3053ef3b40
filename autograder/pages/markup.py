"""Text as HTML in which nothing can run, and the templates that it goes into."""

import base64
import functools
import mimetypes
import re
from collections.abc import Mapping
from typing import Any

import jinja2
import nh3
from markupsafe import Markup, escape

LONGEST_COLOURED = 20_000  # characters of code or Markdown; a longer cell is shown plain
MATH_TAGS = "math mrow mi mn mo mtext mspace msub msup msubsup mfrac msqrt mroot mover munder munderover mtable mtr mtd"
MATH_ATTRIBUTES = {
    "display",
    "mathvariant",
    "stretchy",
    "fence",
    "form",
    "accent",
    "width",
    "columnalign",
    "linethickness",
}
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


def _mathml(formula: str, options: Mapping[str, Any]) -> str:
    from latex2mathml.converter import convert

    try:
        return convert(formula[:2000], display="block" if options["display_mode"] else "inline")
    except Exception:  # It raises a dozen unrelated classes for LaTeX that it cannot read.
        return f"<code>{escape(formula)}</code>"


@functools.cache
def _parser(with_html: bool) -> Any:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark", {"html": with_html}).enable(["table", "strikethrough"])
    return parser.use(dollarmath_plugin, renderer=_mathml, double_inline=True, allow_labels=False)


@functools.lru_cache(maxsize=1024)
def markdown(text: str, with_html: bool = False) -> Markup:
    """Markdown with its maths as MathML. A student's HTML stays text; an author's is kept as far as it is inert."""
    if len(text) > LONGEST_COLOURED:
        return Markup("<pre>{}</pre>").format(text)
    tags = set(MATH_TAGS.split())
    attributes = {**nh3.ALLOWED_ATTRIBUTES, **dict.fromkeys(tags, MATH_ATTRIBUTES)}
    allowed = (nh3.ALLOWED_TAGS | tags | {"mstyle"}) - (set() if with_html else {"img"})
    relative: Any = "pass_through" if with_html else "deny"
    return Markup(
        nh3.clean(_parser(with_html).render(text), tags=allowed, attributes=attributes, url_relative=relative)
    )


def with_pictures(html: Markup, files: Mapping[str, bytes]) -> Markup:
    """An author's HTML with the released pictures that it shows held inside it."""

    def inside(match: re.Match[str]) -> str:
        if match[1] not in files:
            return ""
        return f' src="data:{mimetypes.guess_type(match[1])[0]};base64,{base64.b64encode(files[match[1]]).decode()}"'

    return Markup(re.sub(r' src="([^"]*)"', inside, str(html))) if "<img" in html else html


@functools.lru_cache(maxsize=1024)
def code(source: str) -> Markup:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    if len(source) > LONGEST_COLOURED:
        return escape(source)
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))


def plain(text: str) -> str:
    return TERMINAL_CODES.sub("", text)


def png(data: str) -> str:
    """Base64 for a picture, or nothing if it is anything else."""
    data = data.replace("\n", "")
    return data if data.startswith(("iVBORw0KGgo", "/9j/")) and re.fullmatch(r"[A-Za-z0-9+/]+=*", data) else ""


def ticks(text: str) -> Markup:
    """A sentence with its `names` set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(plain(text)))))


def number(value: float) -> str:
    return f"{round(value, 2):g}"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("autograder.pages"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
templates.filters.update(markdown=markdown, with_pictures=with_pictures, code=code, plain=plain, png=png)
templates.filters.update(ticks=ticks, number=number)
