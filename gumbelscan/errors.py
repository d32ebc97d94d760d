"""The errors that a user can cause and mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class GumbelscanError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(GumbelscanError):
    """A file or an array cannot be used. The message names it and the cause."""


class UsageError(GumbelscanError):
    """The command or its settings cannot work. The message says what to change."""


class StoppedError(GumbelscanError):
    """The disk, the workers or the scheduler gave out. What was finished is kept."""


def nearest(word: str, valid: Iterable[str]) -> str:
    """The valid word that `word` was most likely meant to be."""
    return difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)[0]
