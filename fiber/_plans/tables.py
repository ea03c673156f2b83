"""Tables that people type or spreadsheets save: lay-up plans and labels."""

import csv
import difflib
import io
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 64 * 2**20  # About a million rows.
MAX_TITLE_ROWS = 100
SEPARATORS = ",;\t|"
FULL_TURN = 360.0

# Other headings under which people keep the same column.
SYNONYMS = {
    "file": ("filename", "file name", "path", "picture", "image", "photo"),
    "target": ("target angle", "planned angle", "target1", "target 1"),
    "target2": ("target 2", "second target"),
    "ply": ("ply no", "ply no.", "ply number"),
    "angle": ("fibre angle", "fiber angle"),
    "tolerance": ("tol", "angle tolerance"),
    "roi": ("region",),
    "mask": ("mask file",),
}
# How alike (by difflib) an unknown heading may be to an optional one before it counts as a typo.
TYPO_SIMILARITY = 0.8
# The columns that would change a verdict if they were passed over.
DECISIVE = ("tolerance", "roi", "mask")

_DEGREES = r"(?:°|\bdeg(?:rees?)?\b|(?<=\d)deg(?:rees?)?\b)"
_UNIT = re.compile(rf"[\s()\[\]±+/-]*(?:(?:in )?(?:{_DEGREES}|px|pixels?))?[\s()\[\]]*")
_NUMBER = re.compile(r"[+-]? ?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[+-]?[0-9]{1,3})?")
_LOOKALIKES = str.maketrans("−–—‐‑º˚", "-----°°")


def plain(text: str) -> str:
    """Typed text in one spelling: lower case, ASCII minus, digits and spaces."""
    text = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return " ".join(text.casefold().split())


def parse_degrees(text: str) -> float:
    """Read an angle as it is typed: ``45``, ``+45°``, ``−22,5``, ``30 deg``."""
    # A spreadsheet needs the apostrophe to keep "+45" from becoming a formula.
    number = re.sub(rf" ?{_DEGREES}$", "", plain(text).removeprefix("'"))
    if not _NUMBER.fullmatch(number):
        raise ValueError(f"{text!r} is not an angle in degrees, such as 45 or -22.5")
    degrees = float(number.replace(",", ".").replace(" ", ""))
    if abs(degrees) > FULL_TURN:
        raise ValueError(f"{text!r} is more than a full turn of {FULL_TURN:g}°")
    return degrees


def parse_tolerance(text: str) -> float:
    """Read an angle that may have ``±`` or ``+/-`` before it."""
    return parse_degrees(re.sub(r"^ *'?(±|\+/?-)", "", text))


@dataclass(frozen=True)
class Record:
    """One row of a table. ``record[column]`` is its text, empty where the column is absent."""

    path: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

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


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    encoding: str = "utf-8-sig",
) -> list[Record]:
    """Read the named columns of a CSV file.

    The header is the first row that holds every required column, in any order and letter case,
    under any of the separators. Rows above it, empty rows, ``#`` comments, a row of units and
    unknown columns are passed over. Required cells are never empty, and there is at least one row.
    """
    path = Path(path)
    rows, line, headings = _find_header(path, _read_text(path, encoding), required)
    columns = _place_columns(headings, required, optional, Record(path, line, {}))
    width = max(place for place, heading in enumerate(headings) if heading) + 1

    records = []
    for line, cells in rows:
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        if is_comment or cells == headings or all(_UNIT.fullmatch(plain(c)) for c in cells):
            continue
        named = {name: cells[place] for name, place in columns.items() if place < len(cells)}
        record = Record(path, line, named)
        if any(cells[width:]):
            raise record.error(
                "more cells than headings; put quotes around a value that holds the separator,"
                ' such as "22,5"'
            )
        for name in required:
            if not record[name]:
                raise record.error(f"{name} is empty")
        records.append(record)
    if not records:
        raise ValueError(f"{path} has no rows below its header")
    return records


def _read_text(path: Path, encoding: str) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB for a table")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        name = encoding.removesuffix("-sig").upper()
        raise ValueError(f'{path} is not {name} text; save it as "CSV UTF-8"')
    return text


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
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


def _find_header(
    path: Path, text: str, required: Sequence[str]
) -> tuple[Iterator[tuple[int, list[str]]], int, list[str]]:
    """The rows below the header, the header's line, and its cells."""
    missing = set(required)
    for separator in SEPARATORS:
        rows = _rows(path, text, separator)
        for line, cells in itertools.islice(rows, MAX_TITLE_ROWS):
            absent = {name for name in required if not _places(name, cells)}
            if not absent:
                return rows, line, cells
            missing = min(missing, absent, key=len)
    raise ValueError(
        f"{path} has no column {' or '.join(repr(name) for name in sorted(missing))};"
        f" it needs a header row with {', '.join(required)}"
    )


def _words(heading: str) -> str:
    return plain(heading).replace("_", " ").strip("#: ")


def _places(name: str, headings: Sequence[str]) -> list[int]:
    """Where a column stands, under its own name or else under a synonym, with or without a unit."""

    def headed(names: Sequence[str]) -> list[int]:
        return [
            place
            for place, words in enumerate(map(_words, headings))
            if any(words.startswith(n) and _UNIT.fullmatch(words[len(n) :]) for n in names)
        ]

    return headed([name.replace("_", " ")]) or headed(SYNONYMS.get(name, ()))


def _place_columns(
    headings: Sequence[str], required: Sequence[str], optional: Sequence[str], header: Record
) -> dict[str, int]:
    columns = {}
    for name in (*required, *optional):
        places = _places(name, headings)
        if len(places) > 1:
            raise header.error(f"{len(places)} columns could be {name!r}; keep one")
        if places:
            columns[name] = places[0]
    absent = [name for name in optional if name in DECISIVE and name not in columns]
    for place, heading in enumerate(headings):
        first_word = re.split(r"\W", _words(heading))[0]
        alike = difflib.get_close_matches(first_word, absent, 1, TYPO_SIMILARITY)
        if alike and place not in columns.values():
            raise header.error(f"call the column {heading!r} {alike[0]!r}, or something unlike it")
    return columns
