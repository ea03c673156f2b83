"""Tables that people type or spreadsheets save: lay-up plans and labels."""

import difflib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from .headings import UNIT, places, words
from .sheets import Sheet, read_sheets
from .spelling import parse_degrees, plain

MAX_TITLE_ROWS = 100
# How alike (by difflib) an unknown heading may be to an optional one before it counts as a typo.
TYPO_SIMILARITY = 0.8
# The columns that would change a result if they were passed over.
DECISIVE = ("tolerance", "roi", "mask", "split")

_TOTAL = re.compile(r"(?:(?:grand |sub ?-?)?totals?|sum|summe|gesamt)(?: (?:of )?plies)?(?::.*)?")
#: A unit that no angle has, at the end of a heading.
OTHER_UNIT = re.compile(r"(?:\b(?:[mcµμ]?m|in|inch|mil|k?g|gsm|g/m2|m2|pcs)|%|°[cf])[)\] ]*$")


@dataclass(frozen=True)
class Record:
    """One row of a table. ``record[column]`` is its text, empty where the column is absent."""

    path: Path
    line: int
    row: Sequence[str]
    columns: Mapping[str, int]

    def __getitem__(self, column: str) -> str:
        return self.cell(self.columns[column]) if column in self.columns else ""

    def cell(self, place: int) -> str:
        """The text at a place in the row, which may end early."""
        return self.row[place] if place < len(self.row) else ""

    def error(self, cause: str) -> ValueError:
        """An error, to be raised, that names this row."""
        return ValueError(f"{self.path}, line {self.line}: {cause}")

    def degrees(self, column: str) -> float:
        """The angle in a column, not wrapped."""
        try:
            return parse_degrees(self[column])
        except ValueError as error:
            raise self.error(f"{column} {error}") from None

    def file(self, column: str) -> Path:
        """The path in a column, taken from the table's folder, with either kind of slash."""
        return self.path.parent / self[column].replace("\\", "/")


class Table(NamedTuple):
    """A table's header and rows, and the titles, comments and other sheets around them."""

    header: Record
    records: list[Record]
    remarks: list[Record]

    def unknown(self) -> dict[int, list[str]]:
        """The cells, less empty ones, of each column that was not asked for."""
        width = max(len(record.row) for record in self.records)
        return {
            place: [cell for record in self.records if (cell := record.cell(place))]
            for place in range(width)
            if place not in self.header.columns.values()
        }


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    encoding: str | None = None,
    is_remark: Callable[[Record], bool] = lambda _: False,
) -> Table:
    """Read the named columns of a CSV file or a workbook.

    The header is the row that holds every required column and the most optional ones, in any order
    and letter case. Rows above it, empty rows, ``#`` comments, rows of units or totals, and unknown
    columns are passed over. Required cells are never empty, and there is at least one row.
    """
    path = Path(path)
    sheets = read_sheets(path, encoding)
    sheet, start, headings = _find_header(path, sheets, required, optional)
    columns = _place_columns(Record(path, start, headings, {}), required, optional)
    table = Table(Record(path, start, headings, columns), [], [])
    width = max(place for place, heading in enumerate(headings) if heading) + 1
    for line, cells in sheet.rows():
        record = Record(path, line, cells, columns)
        if line < start or _is_remark(cells, headings) or is_remark(record):
            if line != start:
                table.remarks.append(record)
            continue
        if any(cells[width:]) and not sheet.title:
            raise record.error(
                "more cells than headings; put quotes around a value that holds the separator,"
                ' such as "22,5"'
            )
        for name in required:
            if not record[name]:
                raise record.error(f"{name} is empty")
        table.records.append(record)
    if not table.records:
        raise ValueError(f"{path} has no rows below its header")
    for other in sheets:
        if other.title != sheet.title:
            notes = islice(other.rows(), MAX_TITLE_ROWS)
            table.remarks.extend(Record(path, line, cells, {}) for line, cells in notes)
    return table


def _is_remark(cells: Sequence[str], headings: Sequence[str]) -> bool:
    if cells[0].startswith("#") and not any(cells[1:]):
        return True
    if _TOTAL.fullmatch(plain(next(filter(None, cells)))):
        return True
    pairs = zip_longest(cells, headings, fillvalue="")
    return all(cell == heading or UNIT.fullmatch(plain(cell)) for cell, heading in pairs)


def _find_header(
    path: Path, sheets: Sequence[Sheet], required: Sequence[str], optional: Sequence[str]
) -> tuple[Sheet, int, list[str]]:
    """The sheet that holds the table, its header's line, and the headings."""
    missing = set(required)
    found = []
    for sheet in sheets:
        with suppress(ValueError):  # Under the right separator it comes again, with the rows.
            for line, cells in islice(sheet.rows(), MAX_TITLE_ROWS):
                absent = {name for name in required if not places(name, cells)}
                missing = min(missing, absent, key=len)
                if not absent:
                    known = sum(bool(places(name, cells)) for name in optional)
                    found.append((known, sheet, line, cells))
    if not found:
        raise ValueError(
            f"{path} has no column {' or '.join(repr(name) for name in sorted(missing))};"
            f" it needs a header row with {', '.join(required)}"
        )
    most = max(known for known, *_ in found)
    # A sheet of notes may name a column too, but alone.
    titles = list(dict.fromkeys(sheet.title for known, sheet, *_ in found if known or not most))
    if len(titles) > 1:
        raise ValueError(f"{path} has a table on both {titles[0]!r} and {titles[1]!r}; keep one")
    return next(entry[1:] for entry in found if entry[0] == most)


def _place_columns(
    header: Record, required: Sequence[str], optional: Sequence[str]
) -> dict[str, int]:
    columns = {}
    for name in (*required, *optional):
        found = places(name, header.row)
        if len(found) > 1:
            both = " and ".join(repr(header.row[place]) for place in found[:2])
            raise header.error(f"{len(found)} columns could be {name!r}; keep one of {both}")
        if found:
            columns[name] = found[0]
    absent = [name for name in optional if name in DECISIVE and name not in columns]
    for place, heading in enumerate(header.row):
        first_word = re.split(r"\W", words(heading))[0]
        alike = difflib.get_close_matches(first_word, absent, 1, TYPO_SIMILARITY)
        if alike and place not in columns.values() and not OTHER_UNIT.search(words(heading)):
            raise header.error(f"call the column {heading!r} {alike[0]!r}, or something unlike it")
    return columns
