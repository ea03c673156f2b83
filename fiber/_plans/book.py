"""A plan as ply books have it: its columns, and the limits that must not be passed over."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from houghkit._support.inputs import PICTURE_SUFFIXES, StrPath

from .headings import places, words
from .layup import CORE
from .spelling import parse_degrees, parse_tolerance, plain
from .tables import OTHER_UNIT, Record, Table, read_table

MAX_TOLERANCE = 90.0
_OPTIONAL = ("file", "target2", "tolerance", "roi", "mask", "ply", "ply_name")
_OF_A_LIMIT = re.compile(r"\b(?:tol(?:\b|er|ér)|dev(?:\b|iat)|limit|m(?:in|ax)\b|low|upp)|±|\+/?-")
# What else ply books give in small numbers.
_NO_LIMIT = re.compile(
    r"\b(?:no|nr|number|id|item|pos|index|seq|sequence|step|order|qty|quantity|count|plies|rev"
    r"|revision|batch|lot|roll|kit|zone|page|sheet|material|thickness|weight|width|length|area"
    r"|date|time|operator|debulk)\b"
)
_SMALL = r"(?<![0-9.,])[0-9](?:[.,][0-9]+)?"  # ±45 is a pair of plies
_SMALL_ANGLE = rf"{_SMALL} ?(?:°(?! ?[cf]\b)|deg(?!\w* ?[cf]\b))"
_STATED_LIMIT = re.compile(
    r"(?:\btol(?:\b|er|ér)|deviation)\D{0,40}?[0-9][0-9.,]*+(?! ?(?:mm|cm|in\b|%))"
    rf"|(?:±|\+/?-) ?{_SMALL_ANGLE}"
    rf"|(?<![0-9])(?<![0-9] )(?:±|\+/?-) ?{_SMALL}(?:$|[.,;](?![0-9]))"
    rf"|(?:\b(?:within|max|limit|accura|abw|less than|more than)|[<≤])\D{{0,20}}?{_SMALL_ANGLE}"
)
_END = r"([-+]?[0-9]{1,3}(?:[.,][0-9]+)?) ?°?"
_RANGE = re.compile(rf"{_END} ?(?:\.{{2,3}}|to|bis|-|~) ?{_END}")


def read_book(path: StrPath, encoding: str | None, has_tolerance: bool) -> list[Record]:
    """Return a plan's rows of plies. `has_tolerance` says that the user gave one besides."""
    table = read_table(path, ["target"], _OPTIONAL, encoding=encoding, is_remark=_is_no_ply)
    if not (has_tolerance or all(record["tolerance"] for record in table.records)):
        _refuse_lost_limit(table)
    columns = dict(table.header.columns)
    if "file" not in columns:
        # Under whatever heading, names of pictures say more than the order of the rows does.
        for place, cell in enumerate(table.records[0].row):
            if PurePath(cell).suffix.lower() in PICTURE_SUFFIXES and place != columns.get("mask"):
                columns = {name: at for name, at in columns.items() if at != place}
                columns["file"] = place
                break
    records = [replace(record, columns=columns) for record in table.records]
    for record in records:
        if "file" in columns and not record["file"]:
            raise record.error("file is empty")
    return records


def _is_no_ply(record: Record) -> bool:
    return _is_core(record) or _gives_limit(record)


def _gives_limit(record: Record) -> bool:
    """A row such as ``Tolerance;1``, whose number may stand in the column of targets."""
    label, *values = [cell for cell in record.row if cell]
    return len(values) == 1 and bool(places("tolerance", [label])) and _is_limit(values[0])


def _is_core(record: Record) -> bool:
    """A row with a picture is a ply, whatever its notes say, unless its target is the core."""
    has_angle = re.search("[0-9]", plain(record["target"]))
    cells = [record["target"]] if record["file"] else record.row
    return not has_angle and any(re.search(rf"\b{CORE}\b", plain(cell)) for cell in cells)


def _refuse_lost_limit(table: Table) -> None:
    """With the default in place of a tighter limit, a ply that is off would pass."""
    has_column = any(record["tolerance"] for record in table.records)
    for place, cells in table.unknown().items():
        heading = table.header.cell(place)
        if not has_column and _could_be_tolerance(heading, cells):
            raise table.header.error(
                f"the column {repr(heading) if heading else place + 1} could be the tolerance:"
                " if it is, call it 'tolerance'; if not, give --tolerance"
            )
    notes = [
        replace(record, row=[note])
        for place in table.unknown()
        for record in table.records
        if has_column and not record["tolerance"] and (note := record.cell(place))
    ]
    for remark in *table.remarks, *notes:
        text = " ".join(filter(None, remark.row))
        if _STATED_LIMIT.search(plain(text)) or _gives_limit(remark):
            raise remark.error(
                f"{text[:60]!r} seems to state a tolerance: give it as --tolerance, or as a column"
            )


def _could_be_tolerance(heading: str, cells: list[str]) -> bool:
    name = words(heading)
    if OTHER_UNIT.search(name):
        return False
    if _OF_A_LIMIT.search(name):
        return any(re.search("[0-9]", cell) for cell in cells)
    if any(_STATED_LIMIT.search(plain(cell)) for cell in cells):
        return True
    counters = ([str(n) for n in range(first, first + len(cells))] for first in (0, 1))
    is_counter = not name and len(cells) > 1 and cells in counters
    if is_counter or (_NO_LIMIT.search(name) and not any("±" in cell for cell in cells)):
        return False
    return 2 * sum(map(_is_limit, cells)) >= len(cells) > 0


def _is_limit(cell: str) -> bool:
    """Also ``<2``, ``max. 2``, ``+2/-1`` and ``44 to 46``."""
    with suppress(ValueError):
        if ends := _RANGE.fullmatch(plain(cell)):
            return 0 < parse_degrees(ends[2]) - parse_degrees(ends[1]) <= MAX_TOLERANCE
        number = re.sub(r"^(?:[<≤]=?|max\.?) ?|(?<=[0-9°]) ?/ ?-.*| max\.?$", "", plain(cell))
        return 0 < abs(parse_tolerance(number)) <= MAX_TOLERANCE
    return False
