"""Which animal or person a scan is of, by its name or its folder."""

import re
from functools import lru_cache

from gumbelscan.core.errors import UsageError

FOLDER = "folder"
_MOST_STARS = 5
_FORM = re.compile(r"[^{}]*(\{[^{}]+\}[^{}]*)+")
_WILDCARDS = {"*": ".*?", "?": ".", "{": "(", "}": ")"}


def subject_of(name: str, pattern: str) -> str:
    """`name` is a path below INPUT without its extension. The subject is empty if the pattern does not fit it.

    A pattern without a slash is for the file's own name. Braces mark the subject, and each * takes as little as it can.
    """
    folder, _, stem = name.rpartition("/")
    if pattern == FOLDER:
        return folder
    found = compiled_pattern(pattern).fullmatch(name if re.search(r"[/\\]", pattern) else stem)
    return "_".join(found.groups()).strip() if found else ""


def advice_for(name: str) -> str:
    """A pattern that fits this name, and what it makes of it."""
    separators = re.findall(r"[-_. ]", name.rpartition("/")[2])
    for pattern in [*(f"{{subject}}{each}*" for each in separators[-1:]), FOLDER, "{subject}"]:
        if subject := subject_of(name, pattern):
            return f'"{pattern}" would give {subject}.'
    return ""


@lru_cache
def compiled_pattern(pattern: str) -> re.Pattern[str]:
    if not _FORM.fullmatch(pattern):
        raise UsageError(
            f'`{pattern}` is neither {FOLDER} nor a name with braces round the subject, as in "{{subject}}_*".'
        )
    glob = pattern.replace("{subject}", "{?*}").replace("\\", "/")
    if glob.count("*") > _MOST_STARS:
        raise UsageError(f"a pattern may have {_MOST_STARS} wildcards at most.")
    return re.compile("".join(_WILDCARDS.get(each) or re.escape(each) for each in glob), re.IGNORECASE | re.DOTALL)
