"""The one rule for what a command may replace.

Without ``--overwrite``, an output replaces only an unedited output whose sources are all still
among the new one's, unchanged. To know that, each output leaves a record of its own checksum and
its sources' in a hidden folder beside it. A file without a record is the user's.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .files import checksum, identity, written_whole

RECORDS = ".houghkit"
FORMAT = 1


class Record(NamedTuple):
    """How an output was written. Checksums are SHA-256."""

    checksum: str
    sources: dict[Path, str]


class Outputs:
    """The files that a run will write. Making it refuses, before any work, what would lose data.

    Parameters
    ----------
    sources : iterable of (output, pictures)
        Each output with the pictures that it is made from. An output of None is passed over.
    also_read : iterable of paths
        Other inputs, such as a plan. They are never replaced, but may change between runs.
    overwrite : bool
        Replace any file but an input.

    Examples
    --------
    ::

        outputs = Outputs([(figure, pictures)], [mask], overwrite)
        ...
        with outputs.writing(figure):
            save(figure)
    """

    def __init__(
        self,
        sources: Iterable[tuple[Path | None, Iterable[Path]]],
        also_read: Iterable[Path | None] = (),
        overwrite: bool = False,
    ) -> None:
        planned = [(path, list(files)) for path, files in sources if path]
        self._sources, self._overwrite = dict(planned), overwrite
        self._checksum = cache(checksum)  # of sources only: outputs change under it
        inputs = {*filter(None, also_read), *(file for _, files in planned for file in files)}
        taken = set(map(identity, inputs))
        for path, _ in planned:
            if identity(path) in taken:
                raise ValueError(f"{path} is an input or another output, which it would overwrite")
            taken.add(identity(path))
            _check_writable(path)
            self._check_replaceable(path)

    @contextmanager
    def writing(self, path: Path) -> Iterator[None]:
        """Write `path` inside this. The rule is applied again, since a run can take hours."""
        self._check_replaceable(path)
        yield
        # Without its record an output is only kept more strictly, so the run need not fail.
        with suppress(OSError):
            sources = {_relative(file, path): found for file, found in self._present(path).items()}
            record = {"format": FORMAT, "checksum": checksum(path), "sources": sources}
            with written_whole(_record_file(path)) as draft:
                draft.write_text(json.dumps(record), encoding="ascii")

    def _check_replaceable(self, path: Path) -> None:
        if self._overwrite or not path.exists() or not path.stat().st_size:
            return
        record = read_record(path)
        if record is None:
            cause = "exists, and is not on record as an earlier run's output"
        elif record.checksum != checksum(path):
            cause = "has been edited since it was written"
        elif lost := record.sources.items() - self._present(path).items():
            cause = f"was made from other inputs, such as {min(lost)[0]} as it was then"
        else:
            return
        raise ValueError(f"{path} {cause}: give another name, or --overwrite to replace it")

    def _present(self, path: Path) -> dict[Path, str]:
        """The checksums of an output's sources. One that cannot be read has given it nothing."""
        found = {}
        for file in self._sources[path]:
            with suppress(OSError):
                if file.is_file():
                    found[_real(file)] = self._checksum(file)
        return found


def read_record(path: Path) -> Record | None:
    """Return the record of the output that was last written under this name, if any."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(_record_file(path).read_bytes())
        if stored["format"] == FORMAT:
            folder = _real(path).parent
            sources = {_real(folder / name): str(own) for name, own in stored["sources"].items()}
            return Record(stored["checksum"], sources)
    return None


def is_output(path: Path) -> bool:
    """Say if a command wrote this file, and it has not changed since."""
    record = read_record(path)
    return record is not None and path.is_file() and record.checksum == checksum(path)


def _check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'no file'}")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"cannot write {path}: {folder} is not a writable folder")


def _record_file(path: Path) -> Path:
    """A file for each output, so that runs side by side need no lock. Any name's hash fits."""
    real = _real(path)
    return real.parent / RECORDS / hashlib.sha256(os.fsencode(real.name)).hexdigest()[:32]


def _relative(source: Path, output: Path) -> str:
    """Sources are named from the output's folder, so that both can be moved together."""
    folder = _real(output).parent
    near = source.drive == folder.drive
    return Path(os.path.relpath(source, folder) if near else source).as_posix()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
