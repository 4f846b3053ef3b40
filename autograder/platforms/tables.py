"""Tables as spreadsheets and platforms save them. One that is read can be written back with only some cells changed."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.course import write
from autograder.errors import Refusal
from autograder.limits import MB

MOST_BYTES = 50 * MB
MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# A spreadsheet that splits at semicolons or tabs also starts a cell after one.
FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]{0,99}[=+@-])")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # without the space around them
    text: str  # as in the file

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]
    start: int  # the header's place among them
    delimiter: str
    mark: bytes
    encoding: str

    @property
    def header(self) -> list[str]:
        return self.rows[self.start].cells

    @property
    def body(self) -> list[Row]:
        return [row for row in self.rows[self.start + 1 :] if any(row.cells) and row.cells != self.header]

    def filled(self, column: int, values: Mapping[int, str]) -> bytes:
        """The file, with these values, by line, in one column. Every other byte stays."""
        cell = rf'(?: *"(?:[^"]|"")*")?+[^{self.delimiter}\r\n]*+'
        place = re.compile(rf"(?:{cell}{self.delimiter}){{{column}}}({cell})")
        texts = []
        for row in self.rows:
            text = row.text
            if (value := values.get(row.line)) is not None:
                content = text.rstrip("\r\n")
                text = content + self.delimiter * (column + 1 - len(row.cells)) + text[len(content) :]
                found = place.match(text)
                assert found
                quoted = found[1].lstrip().startswith('"') or self.delimiter in value
                text = text[: found.start(1)] + (f'"{value}"' if quoted else value) + text[found.end(1) :]
            texts.append(text)
        return self.mark + "".join(texts).encode(self.encoding)


def _decode(path: Path) -> tuple[bytes, str, str]:
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise Refusal(f"{path} is past the limit of {MOST_BYTES // MB} MB for a table.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Refusal(f"{path} is a workbook or a zip. Save the table as CSV UTF-8.")
    mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
    encoding = MARKS.get(mark, "utf-8")
    try:
        return mark, encoding, data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{path}, line {line}: the text is not {encoding.upper()}. Save it as CSV UTF-8.") from None


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    rows, done = [], 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        rows.append(Row(done + 1, [cell.strip() for cell in cells], "".join(lines[done : reader.line_num])))
        done = reader.line_num
    return rows


def read(path: Path, fit: Callable[[Sequence[Row]], int], wanted: str) -> Table:
    """`fit` tells how well the first of some rows does as the header. Titles may stand above it."""
    mark, encoding, text = _decode(path)
    lines = io.StringIO(text, newline="").readlines()
    try:
        tops = {delimiter: _rows(lines[:300], delimiter) for delimiter in ",;\t|"}
        fits = {
            (delimiter, start): fit(rows[start:])
            for delimiter, rows in tops.items()
            for start in range(min(len(rows), 30))
        }
        if not any(fits.values()):
            raise Refusal(f"{path} {wanted}")
        delimiter, start = max(fits, key=fits.__getitem__)
        table = Table(path, _rows(lines, delimiter), start, delimiter, mark, encoding)
    except csv.Error as error:
        raise Refusal(f"{path} is not a table of text: {error}.") from None
    for row in table.body:
        if row.text.count('"') % 2 and any("\n" in cell or "\r" in cell for cell in row.cells):
            raise Refusal(f"{path}, line {row.line}: a quotation mark is never closed.")
        if any(row.cells[len(table.header) :]):
            raise Refusal(f"{path}, line {row.line} has more cells than the header. Quote any that hold {delimiter!r}.")
    return table


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Text stays text in a spreadsheet: whatever it would take for a formula gets a ' in front."""
    out = io.StringIO()
    csv.writer(out).writerows(
        [FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    write(path, out.getvalue())
