"""The errors that a user can cause and mend. The command line prints them without a traceback."""


class GumbelscanError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(GumbelscanError):
    """A file or an array cannot be used. The message names it and the cause."""


class UsageError(GumbelscanError):
    """The command or its settings cannot work. The message says what to change."""
