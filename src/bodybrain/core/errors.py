"""Errors that are meant for the user to read."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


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
        raise UserError(f"In {source}: {error}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `word`, or all of them if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_lower.values())}."
