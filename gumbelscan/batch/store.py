"""A dictionary on disk that survives being killed at any moment."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from gumbelscan.batch.atomic import replace_file


class Store:
    """Every change is one appended line of JSON; the last line for a key wins, and a torn line is ignored.

    Values stay encoded in memory, which keeps half a million of them small.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, bytes] = {}
        self._file = path.open("a+b")
        self._file.seek(0)
        line = b"\n"
        for line in self._file:
            with suppress(ValueError, TypeError):
                self._remember(line.rstrip(b"\n") + b"\n", *json.loads(line))
        self._separator = b"" if line.endswith(b"\n") else b"\n"

    def __contains__(self, key: str) -> bool:
        return key in self._lines

    def starting_with(self, prefix: str) -> list[str]:
        return [key for key in self._lines if key.startswith(prefix)]

    def get(self, key: str) -> Any:
        return json.loads(self._lines[key])[1] if key in self._lines else None

    def set(self, key: str, value: Any) -> None:
        """Setting None deletes the key."""
        line = json.dumps([key, value], separators=(",", ":")).encode() + b"\n"
        self._file.write(self._separator + line)
        self._file.flush()
        self._separator = b""
        self._remember(line, key, value)

    def close(self, scratch: Path) -> None:
        """Rewrite the file in key order, so that it does not tell in which order the work was done."""
        # On a full disk the appended file stays, and it says the same.
        with suppress(OSError):
            self._file.close()
            replace_file(self._path, (self._lines[key] for key in sorted(self._lines)), scratch)

    def _remember(self, line: bytes, key: str, value: Any) -> None:
        if value is None:
            self._lines.pop(key, None)
        else:
            self._lines[key] = line
