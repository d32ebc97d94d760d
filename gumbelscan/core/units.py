"""Units of length, as people and programs spell them."""

import re
import unicodedata

_SPELLINGS = {
    1.0: "mm|millimet(?:er|re)s?",
    10.0: "cm|centimet(?:er|re)s?",
    1000.0: "m|met(?:er|re)s?",
    0.001: "[uμ]m|microns?|micromet(?:er|re)s?",
    25.4: "in|inch|inches",
}
UNIT = "|".join(_SPELLINGS.values())
"""A pattern for any of them, once `plain_unit` has been applied."""


def plain_unit(text: str) -> str:
    """In lower case, and with one way to write µ and ²."""
    return unicodedata.normalize("NFKC", text).lower().strip()


def unit_mm(text: str) -> float | None:
    """The millimetres in one of this unit, or None if it is no length."""
    unit = plain_unit(text).removesuffix(".")
    return next((size for size, spellings in _SPELLINGS.items() if re.fullmatch(spellings, unit)), None)
