"""From a table's file to rows of text: CSV, or an Excel workbook."""

import codecs
import csv
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

MAX_BYTES = 64 * 2**20  # About a million rows.
MAX_COLUMNS = 1024  # of a workbook; a cell beyond them is a stray
SEPARATORS = ",;\t|"
_MARKS = {
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"),
    codecs.BOM_UTF8: "utf-8-sig",
}
# Windows' code pages, from Western to Cyrillic, agree on the no-break space, ° and ±.
_IN_ANY_CODE_PAGE = re.compile(rb"[\0-\x7f\xa0\xb0\xb1]*")

#: The rows that are not empty, each with the line on which it starts.
Rows = Iterator[tuple[int, list[str]]]


class Sheet(NamedTuple):
    """One way to see rows in a file: a worksheet, or text under one separator (no `title`)."""

    title: str
    rows: Callable[[], Rows]


def read_sheets(path: Path, encoding: str | None) -> list[Sheet]:
    """Open a table, by its content and whatever its name."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    _check_size(path, len(data))
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):  # a zip, or Office's older container
        return _worksheets(path, data)
    text = _decode(path, data, encoding)
    return [Sheet("", partial(_text_rows, path, text, separator)) for separator in SEPARATORS]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB for a table")


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    encoding = marked or encoding or ("cp1252" if _IN_ANY_CODE_PAGE.fullmatch(data) else "utf-8")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(
            f'the encoding of {path} is not known: save it as "CSV UTF-8" or .xlsx, or name it to'
            " `fiber inspect` or `fiber evaluate`, as in --encoding cp1252"
        )
    return text


def _text_rows(path: Path, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line, has_odd_quote = 1, text.count('"') % 2
    try:
        for cells in reader:
            # An unclosed quote in a remark would swallow the rows below without a word.
            if has_odd_quote and any(separator in cell.partition("\n")[2] for cell in cells):
                raise csv.Error("a quotation mark is not closed")
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: {error}") from None


def _worksheets(path: Path, data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(part.file_size for part in archive.infolist() if ".xml" in part.filename)
        if size <= MAX_BYTES:
            # It warns of each feature that it would not save again.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                shown, typed = (
                    load_workbook(io.BytesIO(data), data_only=only, keep_links=False)
                    for only in (True, False)
                )
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise ValueError(
            f"{path} cannot be read as a workbook ({error}): save it as .xlsx, without a password"
        ) from None
    _check_size(path, size)
    return [
        Sheet(sheet.title, partial(_worksheet_rows, sheet, typed[sheet.title]))
        for sheet in shown.worksheets
        if sheet.sheet_state == "visible"
    ]


def _worksheet_rows(shown: Any, typed: Any) -> Rows:
    rows: defaultdict[int, dict[int, str]] = defaultdict(dict)
    # Not `iter_rows`, which makes every cell up to the last formatted one, in row 1,048,576.
    for (row, column), cell in shown._cells.items():
        # A formula that no spreadsheet has worked out stays text, and is not taken for empty.
        is_open = cell.value is None and cell.data_type == "n"
        value = typed.cell(row, column).value if is_open else cell.value
        text = f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
        if text.strip() and column <= MAX_COLUMNS:
            rows[row][column] = text.strip()
    for merged in shown.merged_cells.ranges:  # One value stands for all the rows beside it.
        if first := rows.get(merged.min_row, {}).get(merged.min_col):
            for row in rows.keys() & range(merged.min_row, merged.max_row + 1):
                rows[row][merged.min_col] = first
    for row, cells in sorted(rows.items()):
        yield row, [cells.get(column, "") for column in range(1, max(cells) + 1)]
