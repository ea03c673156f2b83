"""The pictures that arrive in a folder, each once it has been written to its end."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from houghkit import Picture, read_picture
from houghkit._support.files import identity
from houghkit._support.inputs import list_pictures, natural_key
from houghkit._support.outputs import is_output

from .._inspection.settings import Stamp, picture_checksum, stamp

POLL = 0.05  # seconds between looks; a file is read once it is the same at two of them
PATIENCE = 10.0  # seconds without a change, after which a file that cannot be read stays so


class Arrival(NamedTuple):
    """A file as it was read, and its picture or why it has none."""

    file: Path
    stamp: Stamp
    checksum: str | None
    picture: Picture | Exception


class Arrivals:
    """The files that are still to be judged, in the order in which they were first seen.

    Those that are seen together come in the natural order of their names. A file that is written
    again arrives again.
    """

    def __init__(self, folder: Path, ignored: Iterable[Path]) -> None:
        self._folder, self._ignored = folder, set(map(identity, ignored))
        self._done: dict[Path, Stamp] = {}
        self._queue: dict[Path, tuple[Stamp, float]] = {}  # with the time since when it is so

    def files(self) -> list[Path]:
        """Return every picture in the folder."""
        if not self._folder.is_dir():
            raise OSError(f"the folder {self._folder} is gone")
        try:
            return list_pictures(self._folder, outputs=True)
        except (ValueError, FileNotFoundError):  # It is empty, or a part of it is being moved.
            return []

    def look(self, is_known: Callable[[Path, Stamp], bool]) -> list[Path]:
        """Return the files that wait. `is_known` tells those that have been judged before."""
        stamps = {}
        for file in self.files():
            with suppress(FileNotFoundError):  # It has been renamed, as downloads are.
                if (own := stamp(file)) != self._done.get(file):
                    stamps[file] = own
        self._queue = {file: seen for file, seen in self._queue.items() if file in stamps}
        # Without the suffix, "ply2 again" follows "ply2".
        for file in sorted(stamps, key=lambda file: natural_key(file.with_suffix(""))):
            own = stamps[file]
            if file in self._queue and self._queue[file][0] == own:
                continue
            if identity(file) in self._ignored or is_output(file) or is_known(file, own):
                self.finish(file, own)
            else:
                self._queue[file] = own, time.monotonic()
        return list(self._queue)

    def read(self, file: Path) -> Arrival | None:
        """Read a file that waits; None while it may still be written."""
        own, since = self._queue[file]
        age = time.monotonic() - since
        if age < POLL:
            return None
        checksum = None
        try:
            checksum = picture_checksum(file)
            picture: Picture | Exception = read_picture(file)
        except (ValueError, MemoryError) as error:
            picture = error
        except OSError as error:
            if age < PATIENCE:
                time.sleep(4 * POLL)  # Decoding half a file again and again would slow its writer.
                return None
            picture = error
        with suppress(FileNotFoundError):
            if stamp(file) == own:
                return Arrival(file, own, checksum, picture)
        return None

    def forget(self) -> None:
        """Let every file arrive again."""
        self._done, self._queue = {}, {}

    def finish(self, file: Path, own: Stamp) -> None:
        """Take a file out of the queue, until it changes."""
        self._done[file] = own
        self._queue.pop(file, None)
