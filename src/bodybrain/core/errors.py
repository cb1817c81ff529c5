"""Errors that are meant for the user to read."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

MOST_LISTED = 80


class BodyBrainError(Exception):
    """Something outside the program went wrong. The message names the cause and the fix."""


class UserError(BodyBrainError, ValueError):
    """A mistake in a command, a setting or a file."""


class UnavailableError(UserError):
    """An engine is not installed, or cannot do what is asked. The audit then skips that check."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Say where a mistake is."""
    try:
        yield
    except UserError as error:
        named = str(error).startswith(f"{source} is ")
        raise UserError(str(error) if named else f"In {source}: {error}") from None


def index_of(name: str, names: Sequence[str], what: str) -> int:
    """Where a name is, whatever its letter case."""
    lowered = [other.lower() for other in names]
    if name.lower() not in lowered:
        raise UserError(f"There is no {what} named '{name}'. {suggest(name, names)}")
    return lowered.index(name.lower())


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `word`, or all of them if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    listed = list(by_lower.values())
    return f"Choose from: {', '.join(listed[:MOST_LISTED])}{', ..' * (len(listed) > MOST_LISTED)}."


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Name the extra that a failed import belongs to, and the command that installs it."""
    try:
        yield
    except ImportError:
        raise missing_extra(extra, what) from None


def missing_extra(extra: str, what: str) -> UnavailableError:
    return UnavailableError(
        f"{what} needs the extra '{extra}'. Install it with: pip install 'bodybrain[{extra}]'"
        f" (in a clone: uv sync --extra {extra})."
    )
