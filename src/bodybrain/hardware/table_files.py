"""Reading truth tables: Berkeley PLA, packed .plu, IWLS .truth, and CSV, also for traces."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import read_lines
from bodybrain.core.sheets import Line, read_sheet
from bodybrain.hardware.cubes import Cubes, check_width, default_names
from bodybrain.hardware.targets import FREE, MAX_INPUTS, MAX_OUTPUTS, MAX_TICKS, Target

MAX_BYTES = 12_000_000
_CELLS = {
    "true": "1",
    "false": "0",
    "1.0": "1",
    "0.0": "0",
    "x": "-",
    "*": "-",
    "?": "-",
    "dc": "-",
}
_OUTPUT = re.compile(r"out(put)?\s*:\s*", re.IGNORECASE)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in read_lines(path, MAX_BYTES):
        if text := line.partition("#")[0].strip():
            yield number, text


class _Header:
    """The lines of a PLA or .plu file that start with a point, and the `rest`."""

    def __init__(self, path: Path) -> None:
        self.words: dict[str, Line] = {}
        self.rest: list[tuple[int, str]] = []
        for number, text in _lines(path):
            key, *values = text.split()
            if not key.startswith("."):
                title = not self.words and not re.fullmatch(r"[-0-9~|\s]+", text)
                self.rest += [] if title else [(number, text)]
            elif key.lower() in (".e", ".end"):
                break
            elif key.lower() not in (".i", ".o", ".p", ".ilb", ".ob", ".type", ".model", ".name"):
                raise UserError(
                    f"line {number} has {key[:40]}, which a plain table cannot. Remove it."
                )
            elif self.words.setdefault(key.lower(), Line(number, values)).number != number:
                raise UserError(f"line {number} gives {key} a second time. Remove one.")
        self.inputs = self._names(".i", ".ilb", "x", MAX_INPUTS)
        self.outputs = self._names(".o", ".ob", "y", MAX_OUTPUTS)

    def _names(self, key: str, labels: str, letter: str, most: int) -> list[str]:
        what = "inputs" if key == ".i" else "outputs"
        if key not in self.words:
            raise UserError(f"there is no line {key}. Give the number of {what}, as in {key} 3.")
        number, values = self.words[key]
        if not re.fullmatch(r"[0-9]{1,9}", " ".join(values)):
            raise UserError(f"line {number} should give the number of {what}, as in {key} 3.")
        check_width(number, count := int(values[0]), what, most)
        number, names = self.words.get(labels, (0, default_names(letter, count)))
        if len(names) != count:
            raise UserError(f"line {number} names {len(names)} {what}, but there are {count}.")
        return names


def read_pla(path: Path) -> Target:
    with naming(path):
        header = _Header(path)
        number, words = header.words.get(".type", (0, ["fd"]))
        if (kind := " ".join(words).lower()) not in ("f", "fd", "fr", "fdr"):
            raise UserError(f"line {number} has the type '{kind[:40]}'. Use f, fd, fr or fdr.")
        count, width = len(header.inputs), len(header.inputs) + len(header.outputs)
        silent = "~3" + "0" * ("r" not in kind) + "-2x" * ("d" not in kind)
        meanings = str.maketrans({"2": "-", "x": "-", "4": "1"} | dict.fromkeys(silent, "~"))
        cubes, cube, first = Cubes(header.inputs, header.outputs), "", 0
        for number, text in header.rest:
            first, cube = first if cube else number, cube + re.sub(r"[\s|,;]", "", text).lower()
            # A cube may go on over several lines, but the next must start on its own.
            if len(cube) > width:
                raise UserError(_wrong_width(first, header))
            if len(cube) == width:
                if not re.fullmatch(rf"[-012x]{{{count}}}[-01234x~]+", cube):
                    raise UserError(f"line {first} has a symbol that is not 0, 1 or -. Correct it.")
                cubes.add(
                    first, re.sub("[2x]", "-", cube[:count]), cube[count:].translate(meanings)
                )
                cube = ""
        if cube:
            raise UserError(_wrong_width(first, header))
        return cubes.target(rest_off="r" not in kind)


def _wrong_width(line: int, header: _Header) -> str:
    return (
        f"the row on line {line} does not have {len(header.inputs)} inputs and "
        f"{len(header.outputs)} outputs, as .i and .o say. Correct its width."
    )


def read_plu(path: Path) -> Target:
    """Each bit of the words on a line is one row."""
    with naming(path):
        header = _Header(path)
        count, cubes = len(header.inputs), Cubes(header.inputs, header.outputs)
        for number, text in header.rest:
            words = re.split(r"[\s,;]+", text)
            if len(words) != count + len(header.outputs):
                raise UserError(_wrong_width(number, header))
            if not all(re.fullmatch("[0-9]{1,10}", word) and int(word) < 1 << 32 for word in words):
                raise UserError(f"line {number} has a word that is no whole number of 32 bits.")
            rows = zip(*(f"{int(word):032b}"[::-1][: 1 << count] for word in words), strict=True)
            for row in map("".join, rows):
                cubes.add(number, row[:count], row[count:])
        return cubes.target()


def read_truth(path: Path) -> Target:
    """A line for each output, with the last row first. The first input is a row's lowest bit."""
    with naming(path):
        lines = [(number, "".join(text.split())) for number, text in _lines(path)]
        untitled = (n for n, (_, text) in enumerate(lines) if not re.search("[a-zA-Z]{2}", text))
        del lines[: next(untitled, -1)]
        if not lines:
            raise UserError("there is no output. Give each a line of 0s and 1s.")
        count = len(lines[0][1]).bit_length() - 1
        check_width(lines[0][0], count, "inputs", MAX_INPUTS)
        check_width(lines[-1][0], len(lines), "outputs", MAX_OUTPUTS)
        for number, text in lines:
            if len(text) != 1 << count or text.strip("01-"):
                raise UserError(
                    f"line {number} has {len(text)} symbols. Each line needs the same power of two "
                    "of them, and only 0, 1 and -."
                )
        bits = np.array([["01-".index(symbol) for symbol in text[::-1]] for _, text in lines])
        bits = bits.reshape(-1, *[2] * count).T.reshape(-1, len(lines))
        return Target.of(default_names("x", count), default_names("y", len(lines)), bits)


def read_csv(path: Path) -> Target:
    """A column named "trace" says to which trace each row belongs, and their order is time's."""
    rows = read_sheet(path, MAX_BYTES)
    with naming(path):
        headed = not all(re.fullmatch(r"[-01|]*", _symbols(cell, "x")) for cell in rows[0].cells)
        titles = rows.pop(0).cells if headed else [""] * len(rows[0].cells)
        if not rows:
            raise UserError("there is a header, but no row. Add rows of 0, 1 and -.")
        lowered, columns = [title.lower() for title in titles], range(len(titles))
        trace = lowered.index("trace") if "trace" in lowered else None
        gaps = {n for n in columns if not (titles[n] + rows[0].cells[n]).strip("|")}
        columns = [n for n in columns if n != trace and n not in gaps]  # type: ignore[assignment]
        widths = [len(_symbols(rows[0].cells[n])) for n in columns]
        check_width(rows[0].number, sum(widths), "signals", MAX_INPUTS + MAX_OUTPUTS)
        cubes = [_row(row, columns, widths) for row in rows]
        marked = [bool(_OUTPUT.match(titles[n])) or n > min(gaps, default=n) for n in columns]
        if marked != sorted(marked):
            raise UserError("an input comes after an output. Put the inputs' columns first.")
        if any(marked):
            count = sum(widths[: marked.index(True)])
        elif trace is None:
            count = _complete_width(cubes)
        else:
            raise UserError(f"traces must say which columns are outputs. {_MARK}")
        check_width(rows[0].number, count, "inputs", MAX_INPUTS)
        check_width(rows[0].number, sum(widths) - count, "outputs", MAX_OUTPUTS)
        plain = default_names("x", count) + default_names("y", sum(widths) - count)
        names = [
            title and title + (f"{width - 1 - bit}" if width > 1 else "")
            for title, width in zip(
                (_OUTPUT.sub("", titles[n], 1) for n in columns), widths, strict=True
            )
            for bit in range(width)
        ]
        names = [name or default for name, default in zip(names, plain, strict=True)]
        if trace is not None:
            return _traces(names, count, rows, cubes, trace)
        table = Cubes(names[:count], names[count:], "" if any(marked) else _MARK)
        for row, cube in zip(rows, cubes, strict=True):
            table.add(row.number, cube[:count], cube[count:])
        return table.target()


_MARK = 'Put an empty column before the outputs, or start their names with "out:".'


def _symbols(cell: str, name: str = "") -> str:
    """A lone `name` is a signal's name here, and no don't-care."""
    cell = cell.lower()
    return cell if cell == name else _CELLS.get(cell, cell.replace("x", "-").replace(" ", ""))


def _row(row: Line, columns: range, widths: list[int]) -> str:
    cells = [_symbols(row.cells[n]) for n in columns]
    if [len(cell) for cell in cells] != widths or "".join(cells).strip("01-") or 0 in widths:
        wrong = (
            n
            for n, c, w in zip(columns, cells, widths, strict=True)
            if len(c) != w or not c or c.strip("01-")
        )
        raise UserError(
            f"line {row.number} has the cell '{row.cells[next(wrong)][:40]}'. Each cell must be "
            "0, 1 or -, or a string of them as wide as the one above."
        )
    return "".join(cells)


def _complete_width(cubes: list[str]) -> int:
    """The most leading columns that take all their values. Of a whole table, they are its
    inputs."""
    count = 0
    while count + 1 < len(cubes[0]):
        heads = {cube[: count + 1] for cube in cubes}
        if sum(1 << head.count("-") for head in heads) < 2 << count:
            break
        count += 1
    if not count:
        raise UserError(f"it is not clear which columns are outputs. {_MARK}")
    return count


def _traces(names: list[str], count: int, rows: list[Line], cubes: list[str], key: int) -> Target:
    if len(rows) > MAX_TICKS:
        raise UserError(f"line {rows[MAX_TICKS].number} is past the limit of {MAX_TICKS:,} ticks.")
    traces: dict[str, list[list[int]]] = {}
    # Traces that have had the same inputs so far are at the same node, and must agree there.
    nodes: dict[tuple[int, str], int] = {}
    places: dict[str, int] = {}
    said: dict[tuple[int, int], tuple[str, int]] = {}
    for (number, cells), cube in zip(rows, cubes, strict=True):
        if "-" in cube[:count] or not (name := cells[key].lower()):
            raise UserError(f"line {number} lacks an input, or its trace's name. Fill it in.")
        node = places[name] = nodes.setdefault((places.get(name, -1), cube[:count]), len(nodes))
        for n, symbol in enumerate(cube[count:], count):
            if (
                symbol != "-"
                and (first := said.setdefault((node, n), (symbol, number)))[0] != symbol
            ):
                raise UserError(
                    f"line {number} contradicts line {first[1]} about '{names[n]}', after the same "
                    "inputs since the start. Correct one."
                )
        traces.setdefault(name, []).append([FREE if s == "-" else int(s) for s in cube])
    bits = np.concatenate(list(traces.values()))
    return Target.of(names[:count], names[count:], bits, map(len, traces.values()))
