"""Rows as a table, as CSV or as JSON lines, each written whole as soon as it is known."""

import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Format(StrEnum):
    """The choices of ``--format``."""

    table = "table"
    csv = "csv"
    jsonl = "jsonl"


class Column(NamedTuple):
    """A field of the rows. `digits` and `width` shape the table only."""

    name: str
    digits: int | None = None  # decimals of a number; None for text
    width: int = 0  # rows stream, so the widest cell has to be foreseen
    axial: bool = False  # an angle in [0, 180): what rounds to 180 is written as 0


def write_rows(
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[Column],
    format: Format | str,
    file: TextIO | None = None,
    header: bool = True,
) -> None:
    """Write `rows` to `file` (standard output). None and NaN are empty cells, or null."""
    format = Format(format)
    names = [column.name for column in columns]

    def write(values: Sequence[Any]) -> None:
        if format is Format.jsonl:
            line = json.dumps(dict(zip(names, values, strict=True))) + "\n"
        else:
            line = _csv_line(values) if format is Format.csv else _table_line(values, columns)
        stream = file or sys.stdout  # looked up now: a progress bar stands in for it
        stream.write(line)
        stream.flush()

    if header and format is not Format.jsonl:
        write(names)
    for row in rows:
        write([_wrapped(_plain(row[column.name]), column) for column in columns])


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "item"):  # a NumPy scalar
        value = value.item()
    if isinstance(value, float):
        return float(f"{value:.10g}") if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def _wrapped(value: Any, column: Column) -> Any:
    return 0.0 if column.axial and value == 180 else value


def _csv_line(values: Sequence[Any]) -> str:
    line = io.StringIO()
    values = [
        (json.dumps(value, ensure_ascii=False) if value else "")
        if isinstance(value, dict)
        else value
        for value in values
    ]
    # A spreadsheet would run text that starts like a formula; an apostrophe keeps it text.
    csv.writer(line).writerow(
        f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
        for value in values
    )
    return line.getvalue().removesuffix("\r\n") + "\n"


def _table_line(values: Sequence[Any], columns: Sequence[Column]) -> str:
    cells = []
    for value, column in zip(values, columns, strict=True):
        name, digits, width, _ = column
        if isinstance(value, float):
            form = "g" if digits is None else f"z.{digits}f"
            text = format(_wrapped(float(format(value, form)), column), form)
        else:
            text = "" if value is None else printable(str(value))
        align = str.ljust if digits is None else str.rjust
        cells.append(align(text, max(width, len(name))))
    return "  ".join(cells).rstrip() + "\n"
