"""Which frames of which inputs are done, so that a batch resumes and never mixes old results with new."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.core.errors import UsageError

_RUN = ""


class Journal:
    """An input's record says what it was when its frames were done. A frame's record has its rows, the checksums of
    its files, and its `terms`: whatever else they depend on, in a few letters.

    `results` are the prefixes of the frames' files. `derived` are the prefixes of files made from all frames
    together, which are deleted as soon as any frame changes. Users may edit the results below `editable`, and their
    versions then stay.
    """

    def __init__(
        self,
        folder: OutputFolder,
        results: Collection[str] = (),
        derived: Collection[str] = (),
        editable: tuple[str, ...] = (),
    ) -> None:
        self._editable = editable
        self._folder = folder
        self._results = results
        self._derived = derived
        self._inputs, self._frames = folder.store("inputs"), folder.store("frames")

    def begin(self, root: str, keys: Collection[str], settings: Any) -> bool:
        """Forget inputs that are gone, and everything if `settings` (plain data) differ. Says whether they did."""
        before = self._inputs.get(_RUN) or {"root": root, "settings": settings}
        gone = [key for key in self._inputs.starting_with("") if key != _RUN and key not in keys]
        if gone and before["root"] != root:
            raise UsageError(
                f"{self._folder.path} holds the results of {before['root']}. Choose another output folder."
            )
        changed = bool(before["settings"] != settings)
        if changed:
            stale = [name for prefix in self._results for name in self._folder.written(prefix)]
            self._folder.require_own(name for name in stale if not name.startswith(self._editable))
            self._invalidate()
            self._folder.delete(stale)
        with self._folder.writing("the journal"):
            for key in self._inputs.starting_with("") if changed else gone:
                if key != _RUN:
                    self.reset(key, None)
            self._inputs.set(_RUN, {"root": root, "settings": settings})
        return changed

    @property
    def settings(self) -> Any:
        """Those of the last run; None before the first."""
        return (self._inputs.get(_RUN) or {}).get("settings")

    def input(self, key: str) -> Any:
        return self._inputs.get(key)

    def reset(self, key: str, record: Mapping[str, Any] | None) -> None:
        """Forget an input's frames and note what it is now. `record["frames"]` is how many it has."""
        before = self._inputs.get(key)
        if before is None and record is None:
            return
        self._invalidate()
        with self._folder.writing("the journal"):
            for index in range(before["frames"] if before else 0):
                self._frames.set(_frame_key(key, index), None)
            self._inputs.set(key, record)

    def amend(self, key: str, record: Mapping[str, Any]) -> None:
        """Change an input's record, and keep its frames."""
        if record != self._inputs.get(key):
            self._invalidate()
            with self._folder.writing("the journal"):
                self._inputs.set(key, record)

    def missing(self, key: str, terms: str) -> list[int]:
        """The frames that were never done on these terms, or whose files have since been deleted."""
        records = (self._frames.get(_frame_key(key, index)) for index in range(self._inputs.get(key)["frames"]))
        return [
            index
            for index, record in enumerate(records)
            if not (record and record.get("terms") == terms and all(map(self._folder.holds, record["files"])))
        ]

    def intact(self, key: str, index: int, prefixes: tuple[str, ...]) -> Any:
        """The rows of a frame, if its files below `prefixes` are still as it wrote them. Otherwise None."""
        record = self._frames.get(_frame_key(key, index)) or {}
        if "terms" not in record:
            return None
        files = {name: written for name, written in record["files"].items() if name.startswith(prefixes)}
        with self._folder.writing("the journal"):
            same = all(written and self._folder.present(name) == written for name, written in files.items())
        return record["rows"] if same else None

    def forget(self, key: str, index: int) -> None:
        if _frame_key(key, index) in self._frames:
            self._invalidate()
            with self._folder.writing("the journal"):
                self._frames.set(_frame_key(key, index), None)

    def finish(self, key: str, index: int, terms: str, files: Mapping[str, bytes], rows: Any) -> None:
        """Write a frame's files, and only then record it as done."""
        self._invalidate()
        self.forget(key, index)
        with self._folder.writing("the journal"):
            for name, data in files.items():
                if not (name.startswith(self._editable) and self._folder.theirs(name)):
                    self._folder.write(name, data)
            checksums = {name: self._folder.as_written(name) for name in files}
            self._frames.set(_frame_key(key, index), {"terms": terms, "files": checksums, "rows": rows})

    def rows(self, key: str) -> Iterator[Any]:
        """The rows of each frame of an input, in order; None for a frame that is not done."""
        for index in range(self._inputs.get(key)["frames"]):
            record = self._frames.get(_frame_key(key, index))
            yield record and record["rows"]

    def sweep(self) -> None:
        """Delete the result files that no frame claims."""
        unclaimed = {name for prefix in self._results for name in self._folder.written(prefix)}
        for key in self._frames.starting_with(""):
            unclaimed.difference_update(self._frames.get(key)["files"])
        self._folder.delete(sorted(unclaimed))

    def _invalidate(self) -> None:
        for prefix in self._derived:
            self._folder.remove(prefix)
        self._derived = ()


def _frame_key(key: str, index: int) -> str:
    return f"{key}\0{index}"
