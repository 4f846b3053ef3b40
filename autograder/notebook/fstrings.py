"""Rewrites the f-strings that only Python 3.12 and later can read, for a grader on 3.11."""

import ast
import re

LONGEST_SOURCE = 50_000  # characters
STRING = r"""(?:"(?:\\.|[^"\\\n]){0,200}+"|'(?:\\.|[^'\\\n]){0,200}+')"""
FIELD = rf"""\{{(?:{STRING}|[^{{}}"'\n]|\{{[^{{}}\n]{{0,50}}\}}){{0,200}}+\}}"""
ESCAPED = r"\{\{|\\[^{]"
F_STRING = re.compile(
    rf"""\b(?i:r?fr?)("{{3}}|'{{3}}|["'])(?:{ESCAPED}|{FIELD}|(?!\1)[^{{]){{0,2000}}+\1"""
)


def _without_quotes(literal: re.Match[str]) -> str:
    try:
        return f"bytes({list(ast.literal_eval(literal[0]).encode())}).decode()"
    except (SyntaxError, ValueError, AttributeError):
        return literal[0]


def _field(field: re.Match[str]) -> str:
    return re.sub(rf"(?:\b[rR])?{STRING}", _without_quotes, field[0])


def for_older_python(source: str) -> str:
    """A string inside the braces may not reuse the f-string's quotes, or hold a backslash."""
    if len(source) > LONGEST_SOURCE:
        return source
    return F_STRING.sub(lambda found: re.sub(f"{ESCAPED}|{FIELD}", _field, found[0]), source)
