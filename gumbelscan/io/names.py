"""Finding the image that a tracing or a table row means, by its name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gumbelscan.io.kinds import scan_stem

# Words that say what kind of file or folder this is, and nothing about which scan or structure it holds.
MASK_WORDS = frozenset({"mask", "annotation", "segmentation", "seg", "gt", "groundtruth"})
TRACING_WORDS = MASK_WORDS | {
    *("label", "contour", "outline", "tracing", "trace", "traced", "annotated", "segmented", "ground", "truth"),
    *("roi", "roiset", "xy", "coord", "coordinate", "point", "polygon"),
}
IMAGE_WORDS = frozenset({"image", "img", "scan"})

_SEPARATORS = re.compile(r"[-_. ]+")
_FRAME = re.compile(r"(.+)[/\\_-]frame-(\d{5,7})", re.DOTALL)


def fold(text: str) -> str:
    """The same for names that Windows or macOS take for one file."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def words(text: str) -> list[str]:
    return [word for word in _SEPARATORS.split(text) if word]


def is_word(word: str, vocabulary: frozenset[str]) -> bool:
    """In any letter case, and in the plural too."""
    return word.lower().removesuffix("s") in vocabulary


def splits(stem: str) -> Iterator[tuple[str, str]]:
    """Each way to read `stem` as an image's name and an ending, the longest name first.

    An ending starts with a letter: a1_2 and a10 are other scans than a1, while a1_skin belongs to it.
    """
    for gap in reversed(list(_SEPARATORS.finditer(stem, 1))):
        if stem[gap.end() : gap.end() + 1].isalpha():
            yield stem[: gap.start()], stem[gap.end() :]


def without_roles(stem: str) -> str:
    """What 001_image and 001_mask, or img_001 and mask_001, have in common."""
    return "_".join(word for word in words(stem) if not _is_role(word))


@dataclass(eq=False, slots=True)
class Scan:
    """An input file with its output names: a still's under the key None, a clip's under its frame numbers."""

    image: str
    names: dict[int | None, str] = field(default_factory=dict)


class Match(NamedTuple):
    """No scan, one, or several that fit equally well. A match is `loose` if only one side gave the folder."""

    scans: list[Scan]
    frame: int | None = None
    loose: bool = False


class ScanIndex:
    """Images by name, with or without suffix and folder, in any letter case.

    Where both sides give folders, they must agree: pig1/a never means pig2/a. Folders such as images/ and masks/
    do not count.
    """

    def __init__(self, images: Iterable[tuple[str, str]]) -> None:
        scans: dict[str, Scan] = {}
        for image, name in images:
            frame = _FRAME.fullmatch(name) if name not in (image, scan_stem(image)) else None
            scans.setdefault(image, Scan(image)).names[int(frame[2]) if frame else None] = name
        self.scans = list(scans.values())
        self._paths: dict[str, list[Scan]] = defaultdict(list)
        self._tails: dict[str, list[Scan]] = defaultdict(list)
        for scan in self.scans:
            parts = _key(scan_stem(scan.image))
            self._paths["/".join(parts)].append(scan)
            for first in range(1, len(parts)):
                self._tails["/".join(parts[first:])].append(scan)
        # Output names that differ from the file's own, such as a.png~2.
        self._renamed = {
            own: scan
            for scan in self.scans
            for frame, name in scan.names.items()
            if (own := name if frame is None else name.rpartition("/")[0]) != scan_stem(scan.image)
        }

    def find(self, reference: str) -> Match:
        """The scan that `reference` names, or the frame of a clip if it ends like clip/frame-00001."""
        match = self._find_file(reference)
        if not match.scans and (frame := _FRAME.fullmatch(scan_stem(reference))):
            return self._find_file(frame[1])._replace(frame=int(frame[2]))
        return match

    def _find_file(self, reference: str) -> Match:
        if reference in self._renamed:
            return Match([self._renamed[reference]])
        parts = _key(scan_stem(reference))
        key = "/".join(parts)
        if key in self._paths:
            return Match(_closest(self._paths[key], reference))
        shorter = ("/".join(parts[first:]) for first in range(1, len(parts)))
        scans = self._tails.get(key) or next((self._paths[tail] for tail in shorter if tail in self._paths), [])
        return Match(_closest(scans, reference), loose=True)


def _is_role(word: str) -> bool:
    return is_word(word, TRACING_WORDS) or is_word(word, IMAGE_WORDS)


def _key(path: str) -> list[str]:
    *folders, stem = fold(path).replace("\\", "/").split("/")[-64:]
    # Excel drops the leading zeros of a name such as 007.
    stem = stem.lstrip("0") or "0" if stem.isdigit() else stem
    return [folder for folder in folders if without_roles(folder)] + [stem]


def _closest(scans: list[Scan], reference: str) -> list[Scan]:
    """Of a1.png, A1.PNG and a1.jpg, those that the reference spells most exactly."""
    if len(scans) < 2:
        return scans
    path = reference.replace("\\", "/")
    file = path.rpartition("/")[2]

    def likeness(scan: Scan) -> tuple[bool, ...]:
        own = scan.image.rpartition("/")[2]
        return path in (scan.image, scan_stem(scan.image)), fold(own) == fold(file), scan_stem(own) == scan_stem(file)

    best = max(map(likeness, scans))
    return [scan for scan in scans if likeness(scan) == best]
