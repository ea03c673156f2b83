"""From rows to plies: which try counts, and the worst of a ply's pictures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf

from .._inspection.row import Acceptance, Row, overall

_WORST_FIRST = ("fail", "uncertain", "to_come", "accepted", "pass", "ok")


@dataclass
class Picture:
    """The rows of one picture of a ply. It `counts` unless a later try has taken its place."""

    rows: list[Row]
    counts: bool = True

    @property
    def is_laid(self) -> bool:
        return self.rows[0].reason != "not_laid"


@dataclass
class PlySummary:
    """A ply's pictures and tries."""

    pictures: list[Picture]

    @property
    def label(self) -> str:
        return self.pictures[0].rows[0]._evidence.ply.label

    @property
    def verdict(self) -> str:
        """The worst of the pictures that count."""
        return _worst(_verdict(row) for own in self.pictures if own.counts for row in own.rows)

    @property
    def is_repeated(self) -> bool:
        return not all(picture.counts for picture in self.pictures)

    @property
    def acceptances(self) -> list[Acceptance]:
        rows = (row for picture in self.pictures for row in picture.rows)
        return list({row.checksum: row.accepted for row in rows if row.accepted}.values())


def summarize(rows: Iterable[Row]) -> list[PlySummary]:
    """Group rows by ply. Those of one inspection come in laying order."""
    pictures: list[Picture] = []
    for row in rows:
        if row.family == 1 or not pictures:
            pictures.append(Picture([]))
        pictures[-1].rows.append(row)

    plies: dict[object, PlySummary] = {}
    sources = set()
    for place, picture in enumerate(pictures):
        first = picture.rows[0]
        sources.add(source := replace(first._evidence.settings, record=()))
        # Without a plan, rows of one number are from different inspections.
        stage = first._evidence.stage
        is_planned = first.ply and (source.plan or stage is not None)
        ply = plies.setdefault((source, first.ply) if is_planned else place, PlySummary([]))
        for earlier in ply.pictures if first.attempt > 1 else ():
            if earlier.rows[0]._evidence.stage == stage and earlier.rows[0].attempt < first.attempt:
                earlier.counts = False
        ply.pictures.append(picture)
    ordered = list(plies.values())
    return (
        sorted(ordered, key=lambda p: p.pictures[0].rows[0].ply or inf)
        if len(sources) == 1
        else ordered
    )


def laminate_verdict(plies: Sequence[PlySummary]) -> str:
    """The worst of the plies' verdicts."""
    return _worst(ply.verdict for ply in plies)


def _verdict(row: Row) -> str:
    if row.reason == "not_laid":
        return "to_come"
    return "accepted" if row.accepted else overall([row])


def _worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=_WORST_FIRST.index)
