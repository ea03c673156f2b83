"""The record of a watch, in a hidden folder among its pictures: a file for each try.

It holds all that the rows and the report need, so a try outlasts its picture.
"""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from houghkit._support.files import identity, written_whole
from houghkit._support.outputs import RECORDS

from .._inspection.row import Drawing, Evidence, Preview, Row
from .._inspection.settings import Settings, Stamp
from .._plans.plan import Ply

FORMAT, VERSION = "houghkit-watch", 1
_ROW_FIELDS = (
    *("ply", "family", "angle", "uncertainty", "confidence", "target", "deviation", "status"),
    *("message", "coverage", "tolerance", "shear", "reason", "attempt", "accepted"),
)


@dataclass
class Try:
    """One picture, and its rows."""

    stage: int  # which of the laminate's pictures it is a try at, from 0
    file: Path
    stamp: Stamp
    orientation: int | None
    terms: dict[str, Any]  # all that the verdict depends on, beside the pictures
    rows: list[Row]

    @property
    def checksum(self) -> str | None:
        return self.rows[0].checksum


class Journal:
    """The tries in a folder. One watch at a time may have it open."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._home = folder / RECORDS / "watch"
        self.head = self._home / "begun.json"
        self._home.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / RECORDS / "watch.lock", thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"{folder} is being watched already: stop that run first") from None
        self.tries: list[Try] = []

    def load(self) -> None:
        """Read the tries so far, or begin the record."""
        if not self.head.exists():
            _write(self.head, {"time": datetime.now().astimezone().isoformat()})
        self.tries = []
        count = sum(path.stem.isdecimal() for path in self._home.glob("*.json"))
        for path in map(self._path, range(count)):
            try:
                stored = json.loads(path.read_bytes())
                if (stored["format"], stored["version"]) != (FORMAT, VERSION):
                    raise ValueError(f"it has version {stored['version']}: upgrade houghkit")
                self.tries.append(self._from_json(stored))
            except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError) as error:
                raise ValueError(f"the record {path} cannot be read ({error})") from None

    def begin_again(self) -> None:
        """Put the record aside, where it is kept, and begin an empty one."""
        self._home.rename(self._home.with_name(f"watch-{datetime.now():%Y%m%d-%H%M%S-%f}"))
        self.load()

    def add(self, new: Try) -> None:
        """Record a try."""
        _write(self._path(len(self.tries)), self._to_json(new))
        self.tries.append(new)

    def update(self) -> None:
        """Record a change to the last try."""
        _write(self._path(len(self.tries) - 1), self._to_json(self.tries[-1]))

    def was_writing(self, report: Path) -> bool:
        """Say if a run ended between writing this report and putting it on record."""
        marker = self._home / "writing"
        return marker.exists() and marker.read_bytes() == os.fsencode(identity(report))

    @contextmanager
    def writing(self, report: Path) -> Iterator[None]:
        """Write a report inside this."""
        (marker := self._home / "writing").write_bytes(os.fsencode(identity(report)))
        yield
        marker.unlink()

    def close(self) -> None:
        """Let another watch have the folder."""
        self._lock.release()

    def _path(self, index: int) -> Path:
        return self._home / f"{index + 1:04}.json"

    def _to_json(self, own: Try) -> dict[str, Any]:
        first = own.rows[0]._evidence
        preview = first.drawing and first.drawing.preview
        return {
            "stage": own.stage,
            "file": own.file.relative_to(self._folder).as_posix(),
            "stamp": own.stamp,
            "checksum": first.checksum,
            "captured": first.captured,
            "orientation": own.orientation,
            "record": dict(first.settings.record),
            "terms": own.terms,
            "rows": [_row_to_json(row) for row in own.rows],
            "preview": preview and [base64.b64encode(preview.jpeg).decode(), preview.size],
        }

    def _from_json(self, stored: dict[str, Any]) -> Try:
        file, stamp = self._folder / stored["file"], tuple(stored["stamp"])
        preview = stored["preview"]
        preview = preview and Preview(base64.b64decode(preview[0]), tuple(map(int, preview[1])))
        # A try keeps the record that it was made under. Only further keys are added to it.
        record = dict(self._settings.record) | stored["record"]
        settings = replace(self._settings, record=tuple(record.items()))
        common = Evidence(
            Ply(file, None),
            settings,
            stamp,
            checksum=stored["checksum"],
            captured=stored["captured"],
            stage=int(stored["stage"]),
        )
        rows = [_row_from_json(row, common, preview) for row in stored["rows"]]
        return Try(int(stored["stage"]), file, stamp, stored["orientation"], stored["terms"], rows)


def _row_to_json(row: Row) -> dict[str, Any]:
    evidence, ply = row._evidence, row._evidence.ply
    assert evidence.drawing
    lines, profile, _ = evidence.drawing
    return {name: row[name] for name in _ROW_FIELDS} | {
        "name": ply.name,
        "roi": ply.roi,
        "mask": str(ply.mask) if isinstance(ply.mask, Path) else None,
        "before": evidence.before and str(evidence.before),
        "areas": {name: [b.round(1).tolist() for b in own] for name, own in evidence.areas.items()},
        "lines": {name: line.round(2).tolist() for name, line in lines.items()},
        "profile": None if profile is None else profile.round(3).tolist(),
    }


def _row_from_json(stored: dict[str, Any], common: Evidence, preview: Preview | None) -> Row:
    roi, mask, before, profile = (stored[name] for name in ("roi", "mask", "before", "profile"))
    ply = replace(
        common.ply, number=stored["ply"], name=stored["name"], roi=roi and tuple(roi),
        mask=mask and Path(mask),
    )  # fmt: skip
    lines = {name: np.array(line, float) for name, line in stored["lines"].items()}
    evidence = replace(
        common,
        ply=ply,
        before=before and Path(before),
        areas={name: [np.array(b, float) for b in own] for name, own in stored["areas"].items()},
        drawing=Drawing(lines, profile and np.array(profile, float), preview),
    )
    return Row(str(ply.file), **{name: stored[name] for name in _ROW_FIELDS}, _evidence=evidence)


def _write(path: Path, content: dict[str, Any]) -> None:
    """The data reach the disk before the name does, so that a power cut leaves no empty record."""
    with written_whole(path) as draft, draft.open("w", encoding="ascii") as file:
        file.write(json.dumps({"format": FORMAT, "version": VERSION, **content}))
        file.flush()
        os.fsync(file.fileno())
