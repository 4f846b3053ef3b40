"""The one reader and writer of tables. One that is read can be written with few cells changed."""

import csv
import functools
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Refusal
from autograder.limits import MB

MOST_BYTES = 50 * MB
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .xls files begin
# A spreadsheet that splits at semicolons or tabs also starts a cell after one.
FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]{0,99}[=+@-])")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # without the space around them
    text: str  # as in the file

    def __getitem__(self, column: int | None) -> str:
        if column is None or column >= len(self.cells):
            return ""
        return self.cells[column]


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]
    start: int  # the header's place among them
    delimiter: str
    encoding: str
    byte_order_mark: bytes

    @property
    def header(self) -> list[str]:
        return self.rows[self.start].cells

    @functools.cached_property
    def body(self) -> list[Row]:
        below = self.rows[self.start + 1 :]
        return [row for row in below if any(row.cells) and row.cells != self.header]

    def filled(self, column: int, values: Mapping[int, str]) -> bytes:
        """The file, with these values, by line, in one column. Every other byte stays."""
        texts = []
        for row in self.rows:
            if row.line in values:
                texts.append(self._with_cell(row, column, values[row.line]))
            else:
                texts.append(row.text)
        return self.byte_order_mark + "".join(texts).encode(self.encoding)

    def _with_cell(self, row: Row, column: int, value: str) -> str:
        content = row.text.rstrip("\r\n")
        padding = self.delimiter * (column + 1 - len(row.cells))
        text = content + padding + row.text[len(content) :]
        cell = rf'(?: *"(?:[^"]|"")*")?+[^{self.delimiter}\r\n]*+'
        old = re.match(rf"(?:{cell}{re.escape(self.delimiter)}){{{column}}}({cell})", text)
        assert old
        if old[1].lstrip().startswith('"') or self.delimiter in value:
            value = f'"{value}"'
        return text[: old.start(1)] + value + text[old.end(1) :]


def _first_sheet(path: Path, data: bytes) -> bytes:
    """As CSV, which is what platforms take back."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = (book.get_sheet_by_name(name) for name in book.sheet_names)
        rows = next(filter(None, (sheet.to_python(skip_empty_area=False) for sheet in sheets)), [])
    except CalamineError as error:
        raise Refusal(f"{path} is not a workbook that can be read: {error}.") from None
    out = io.StringIO()
    for row in rows:
        csv.writer(out).writerow(f"{cell:.15g}" if type(cell) is float else cell for cell in row)
    return out.getvalue().encode("utf-8-sig")


def _decode(path: Path) -> tuple[str, str, bytes]:
    """The text, its encoding and any byte-order mark."""
    from bs4 import UnicodeDammit

    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise Refusal(f"{path} is past the limit of {MOST_BYTES // MB} MB for a table.")
    if data.startswith(WORKBOOKS):
        data = _first_sheet(path, data)
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    byte_order_mark = data[: len(data) - len(found.markup)]
    return found.unicode_markup or "", found.original_encoding or "utf-8", byte_order_mark


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    rows, done = [], 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        text = "".join(lines[done : reader.line_num])
        rows.append(Row(done + 1, [cell.strip() for cell in cells], text))
        done = reader.line_num
    return rows


def read(path: Path, fit: Callable[[Sequence[Row]], int], wanted: str) -> Table:
    """`fit` tells how well the first of some rows does as the header. Titles may stand above it."""
    text, encoding, byte_order_mark = _decode(path)
    lines = io.StringIO(text, newline="").readlines()
    fits = {}
    try:
        for delimiter in ",;\t|":
            top = _rows(lines[:300], delimiter)
            for start in range(min(len(top), 30)):
                fits[delimiter, start] = fit(top[start:])
        if not any(fits.values()):
            raise Refusal(f"{path} {wanted}")
        delimiter, start = max(fits, key=fits.__getitem__)
        table = Table(path, _rows(lines, delimiter), start, delimiter, encoding, byte_order_mark)
    except csv.Error as error:
        raise Refusal(f"{path} is not a table of text: {error}.") from None

    for row in table.body:
        if row.text.count('"') % 2 and any("\n" in cell or "\r" in cell for cell in row.cells):
            raise Refusal(f"{path}, line {row.line}: a quotation mark is never closed.")
        if any(row.cells[len(table.header) :]):
            raise Refusal(
                f"{path}, line {row.line} has more cells than the header. "
                f"Quote any that hold {delimiter!r}."
            )
    return table


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Text stays text in a spreadsheet: whatever it would take for a formula gets a ' in front."""
    out = io.StringIO()
    writer = csv.writer(out)
    for row in rows:
        writer.writerow(FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row)
    return out.getvalue().encode()
