"""A user's own text, made safe to show and to paste."""

import os
import re
import shlex

_FILE_NAME_LETTERS = 60


def printable(text: str) -> str:
    """`text` without line breaks, terminal codes and the stand-ins for bytes that no encoding explains."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def in_file_name(text: str) -> str:
    """Short, and valid on any system. It may be the same for two texts, so give the file a number too."""
    return re.sub("[^A-Za-z0-9]+", "_", text)[-_FILE_NAME_LETTERS:]


def command_line(words: list[object], windows: bool = os.name == "nt") -> str:
    """To be pasted into a shell, where each path stays one word."""

    def quoted(word: object) -> str:
        like_an_option = isinstance(word, os.PathLike) and str(word).startswith("-")
        text = printable(f".{os.sep}{word}" if like_an_option else str(word))
        if not windows:
            return shlex.quote(text)
        # No quoting suits both shells. PowerShell, the default, expands these between double quotes.
        if re.search("[$`]", text):
            return "'{}'".format(text.replace("'", "''"))
        return text if re.fullmatch(r"[\w.:\\/-]+", text) else f'"{text}"'

    return " ".join(["gumbelscan", *map(quoted, words)])
