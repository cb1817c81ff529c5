"""Reading users' TOML, and writing files so that none is ever left half written."""

import csv
import errno
import io
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from bodybrain.core.errors import BodyBrainError, UserError

AnyPath: TypeAlias = str | os.PathLike[str]

MAX_TOML_BYTES = 250_000
MAX_TOML_DEPTH = 16
MAX_LINES = MAX_LINE_LENGTH = 200_000
TABLES_OF_NAMES = ("conditions", "arguments")
PARTIAL = ".partial"
_LONG_KEY = re.compile(
    r"""(?m)(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.){100}"""
)
"""tomllib takes a time that grows with the square of a dotted key's length."""


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise UserError(f"{path} is over the limit of {limit:,} bytes. Is it the right file?")
    return data


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def read_lines(path: Path, limit: int) -> Iterator[tuple[int, str]]:
    """Each with its number, from 1."""
    lines = read_text(path, limit).splitlines()
    if len(lines) > MAX_LINES or max(map(len, lines), default=0) > MAX_LINE_LENGTH:
        raise UserError(
            f"{path} is over the limit of {MAX_LINES:,} lines, or of {MAX_LINE_LENGTH:,} "
            "characters in one. Is it the right file?"
        )
    return enumerate(lines, 1)


def read_json(path: Path, fix: str) -> dict[str, Any]:
    """One of our own files."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise UserError(f"{path} is missing. {fix}") from None
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}). {fix}") from error


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables, with every key in lower case, unless it is a name of the user's."""
    return parse_toml(read_text(path, MAX_TOML_BYTES), str(path))


def parse_toml(text: str, source: str) -> dict[str, Any]:
    too_deep = UserError(f"{source} nests deeper than the limit of {MAX_TOML_DEPTH}. Flatten it.")

    def fold(value: Any, depth: int, names: bool = False) -> Any:
        if depth > MAX_TOML_DEPTH:
            raise too_deep
        if isinstance(value, list):
            return [fold(item, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        table = {}
        for key, item in value.items():
            if (spelt := key if names else key.lower()) in table:
                raise UserError(f"{source} has '{key}' twice, in different case. Remove one.")
            table[spelt] = fold(item, depth + 1, spelt in TABLES_OF_NAMES and not names)
        return table

    if _LONG_KEY.search(text := text.replace("\r\n", "\n").replace("\r", "\n")):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        cause = str(error).replace(
            "at end of document", f"at line {len(text.rstrip().splitlines())}, the last"
        )
        raise UserError(
            f"{source} is not valid TOML: {cause}. Write key = value, with text in plain quotes, "
            "a point in decimals, and # before a comment."
        ) from None
    return dict(fold(table, 0))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an error that names the fix."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise BodyBrainError(
                f"Cannot write {path}: the disk is full ({error.strerror}). Free some space."
            ) from error
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other writers out. The system drops the lock if we die."""
    from filelock import FileLock, Timeout  # slow to import

    lock = FileLock(folder / ".lock", blocking=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(
                f"Another process is running in {folder}. Let it end, or stop it."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing(path: Path, backup: Path | None = None) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is whole.

    What was at `path` then moves to `backup`, if that is given.
    """
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with writing(path):
            partial.unlink(missing_ok=True)
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            if backup and path.exists():
                path.replace(backup)
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A spreadsheet would take text that starts with one of a few signs for a formula."""
    with io.StringIO() as text:
        csv.writer(text, lineterminator="\n").writerows(
            [
                f"'{v}" if isinstance(v, str) and v.lstrip().startswith(tuple("=+-@")) else v
                for v in row
            ]
            for row in (header, *rows)
        )
        write_text(path, text.getvalue())


def new_file(path: AnyPath, force: bool) -> Path:
    """Check, before any work is done, that `path` may be written."""
    path = Path(path)
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not force:
        raise UserError(
            f"{path} already exists. Choose another name, or add --force to replace it."
        )
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist. Create it first.")
    return path
