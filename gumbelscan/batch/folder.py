"""An output folder: used by one command at a time, written atomically, and never at the cost of a user's file."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from gumbelscan.batch.atomic import patiently, replace_file
from gumbelscan.batch.store import Store
from gumbelscan.core.errors import StoppedError, UsageError

STATE = ".gumbelscan"


class OutputFolder:
    """A ledger holds the checksum of every file written here. A file that matches it is ours; any other is not.

    Names are POSIX paths below the folder. `kind` names the command that makes the folder; the first one stays.
    """

    def __init__(self, path: Path, kind: str | None = None) -> None:
        self.path = Path(path)
        self.kind = kind
        self._state = self.path / STATE
        self._scratch = self._state / "scratch"
        self._open = ExitStack()
        self._stores: dict[str, Store] = {}

    def __enter__(self) -> Self:
        try:
            self._state.mkdir(parents=True, exist_ok=True)
            self._open.enter_context(FileLock(self._state / "lock", timeout=0))
        except Timeout:
            raise UsageError(
                f"{self.path} is in use by another gumbelscan command. Wait for it, or choose another folder."
            ) from None
        except OSError as error:
            raise UsageError(f"{self.path} cannot be used as an output folder: {error.strerror}") from None
        with ExitStack() as undo, self.writing(STATE):
            undo.push(self._open)
            self._ledger = self.store("files")
            marker = self._state / "kind"
            if marker.exists():
                self.kind = marker.read_text(encoding="utf-8")
            elif self.kind:
                replace_file(marker, [self.kind.encode()], self._scratch)
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def store(self, name: str) -> Store:
        """A persistent dictionary that is closed with the folder."""
        if name not in self._stores:
            with self.writing(STATE):
                self._stores[name] = Store(self._state / f"{name}.jsonl")
            self._open.callback(self._stores[name].close, self._scratch)
        return self._stores[name]

    @contextmanager
    def writing(self, name: str) -> Iterator[None]:
        """Turn a full or failing disk into an error for the user."""
        try:
            yield
        except OSError as error:
            raise StoppedError(
                f"Cannot write {self.path / name}: {error.strerror or error}. "
                "Finished work is kept; mend that and run the same command again."
            ) from error

    def write(self, name: str, data: bytes) -> bool:
        """Says whether that changed anything."""
        path, checksum = self.path / name, checksum_of(data)
        with self.writing(name):
            present = self.present(name)
            if present == checksum:
                return False
            if present:
                self.require_own([name])
            # The ledger goes first, and vouches for both contents until the swap is done.
            self._ledger.set(name, [checksum, present] if present else [checksum])
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True)
            replace_file(path, [data], self._scratch)
            if present:
                self._ledger.set(name, [checksum])
        return True

    def write_for_user(self, name: str, data: bytes) -> None:
        """Replace a file at the user's wish. It then counts as theirs, unless it is again as it was written here."""
        with self.writing(name):
            replace_file(self.path / name, [data], self._scratch)

    def holds(self, name: str) -> bool:
        """Whether a file that was written here is still there. A power cut can leave one empty."""
        try:
            return (self.path / name).stat().st_size > 0
        except OSError:
            return False

    def written(self, prefix: str) -> list[str]:
        return self._ledger.starting_with(prefix)

    def as_written(self, name: str) -> str | None:
        """The checksum that a file was last written with."""
        return (self._ledger.get(name) or [None])[0]

    def present(self, name: str) -> str | None:
        """The checksum of a file as it is now; None if there is none."""
        try:
            return checksum_of((self.path / name).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def theirs(self, name: str) -> str | None:
        """The checksum of a file that the user has put here or changed; None for any other."""
        return self.present(name) if self._is_foreign(name) else None

    def edited(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that were written here and have been changed since."""
        return [name for name in names if name in self._ledger and self._is_foreign(name)]

    def require_own(self, names: Iterable[str]) -> None:
        """Refuse to go on if any of these files exists and is not as gumbelscan wrote it."""
        for name in names:
            if self._is_foreign(name):
                why = "has been edited since gumbelscan wrote it" if name in self._ledger else "is not gumbelscan's"
                raise UsageError(
                    f"{self.path / name} {why}, and will not be replaced. Move it, or choose another output folder."
                )

    def remove(self, prefix: str) -> None:
        """Delete our own files whose names start with `prefix`."""
        self.delete(self.written(prefix))

    def delete(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are ours, and the folders that this leaves empty."""
        for name in names:
            if name not in self._ledger or ".." in Path(name).parts or Path(name).anchor or self._is_foreign(name):
                continue
            with self.writing(name):
                patiently((self.path / name).unlink, missing_ok=True)
                self._ledger.set(name, None)
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def _is_foreign(self, name: str) -> bool:
        with self.writing(name):
            present = self.present(name)
        own = self._ledger.get(name)
        return present is not None and (own is None or present not in [*own, checksum_of(b"")])


def checksum_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
