"""Reading a table as a spreadsheet or a person saves it."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from bodybrain.core.errors import UserError
from bodybrain.core.files import read_lines

_SEPARATORS = "\t;|,"


class Line(NamedTuple):
    number: int
    cells: list[str]


def read_sheet(path: Path, limit: int) -> list[Line]:
    """The header and the rows, all of one length.

    Comments, empty rows, empty outer columns and a title above the header are left out. Where
    commas do not part the cells, a comma between digits is a decimal point.
    """
    lines = [
        (number, line)
        for number, line in read_lines(path, limit)
        if line.strip(f' "{_SEPARATORS}') and not line.lstrip(' "').startswith("#")
    ]
    if not lines:
        raise UserError(f"{path} is empty. Give it a header and at least one row.")
    separator = next((mark for mark in _SEPARATORS if mark in lines[-1][1]), " ")
    try:
        rows = [Line(number, _cells(line, separator)) for number, line in lines]
    except csv.Error as error:
        raise UserError(f"{path} is not a table: {error}. Save it as CSV.") from None
    del rows[: next((n for n, row in enumerate(rows) if len(row.cells) > 1), -1)]
    for number, cells in rows:
        if len(cells) != len(rows[0].cells):
            raise UserError(
                f"Line {number} of {path} has {len(cells)} cells, but line {rows[0].number} has "
                f"{len(rows[0].cells)}. Make them alike, or start a line of text with #."
            )
    columns = zip(*(row.cells for row in rows), strict=True)
    first = next((n for n, column in enumerate(columns) if any(column)), -1)
    return [Line(number, cells[first:]) for number, cells in rows]


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" ").replace("\N{MINUS SIGN}", "-")
    (row,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    cells = [re.sub(r"^([-+]?\d+),(\d+)$", r"\1.\2", cell.strip()) for cell in row]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells
