"""Which picture shows which ply, and what the drawing asks of it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from pathlib import Path, PurePosixPath, PureWindowsPath

from numpy.typing import ArrayLike

from houghkit import angles
from houghkit._support.files import identity
from houghkit._support.inputs import StrPath, list_pictures, natural_key
from houghkit._support.roi import Roi, check_roi, split_numbers

from .book import MAX_TOLERANCE, read_book
from .layup import parse_layup
from .spelling import parse_degrees, parse_tolerance, plain
from .tables import Record

Targets = float | str | Sequence[float] | None

DEFAULT_TOLERANCE = 3.0
_DIRECTION_SEPARATOR = re.compile(r" ?[/;|&] ?|, |,(?=[-+])|(?<=[0-9°]) (?=[-+0-9])")


@dataclass(frozen=True, slots=True)
class Ply:
    """A picture and what is asked of it.

    Attributes
    ----------
    file : Path
    number : int or None
        Counts from 1. None for a picture that the plan does not name.
    targets : tuple of float
        The planned directions in [0, 180): none, one, or two for cloth.
    tolerance : float
    roi : (x, y, width, height) or None
    mask : Path, array or None
    problem : str
        Why it cannot be inspected: a planned ply without a picture, or a picture without a plan.
    name : str
        What the plan calls it, such as "P001" or "12a".
    """

    file: Path
    number: int | None
    targets: tuple[float, ...] = ()
    tolerance: float = DEFAULT_TOLERANCE
    roi: Roi | None = None
    mask: Path | ArrayLike | None = None
    problem: str = ""
    name: str = ""

    @property
    def label(self) -> str:
        """Its name, or else its number."""
        return self.name or str(self.number)


def match_plies(
    paths: StrPath | Iterable[StrPath],
    common: Ply,
    layup: str | None,
    plan: StrPath | None,
    encoding: str | None,
    has_tolerance: bool,
    before: Path | None = None,
) -> list[Ply]:
    """Match pictures to plies, in the order of `paths`; planned plies without a picture follow."""
    _check_one_source(common, layup, plan)
    planned = [] if plan is None else _read_plan(read_book(plan, encoding, has_tolerance), common)
    files = _without_masks(list_pictures(paths), [common, *(ply for ply, _ in planned)])
    if before and len(files) > 1:  # The bare tool's picture may lie in the plies' folder.
        files = [file for file in files if identity(file) != identity(before)]
    if planned and not planned[0][1]["file"]:
        return _match_rows(files, planned)
    if planned:
        return _match_plan(files, planned) if files else [ply for ply, _ in planned]
    if layup is None:
        return [replace(common, file=file, number=i) for i, file in enumerate(files, 1)]
    return _match_in_order(files, _read_layup(layup, common), "the lay-up")


def planned_plies(
    common: Ply, layup: str | None, plan: StrPath | None, encoding: str | None, has_tolerance: bool
) -> list[Ply]:
    """A laminate's plies in laying order, before any picture. One without a name has ``Path()``."""
    _check_one_source(common, layup, plan)
    if plan is None:
        return [] if layup is None else _read_layup(layup, common)
    planned = _read_plan(read_book(plan, encoding, has_tolerance), common)
    if not planned[0][1]["file"]:
        _refuse_falling(planned)
    plies = [ply if record["file"] else replace(ply, file=Path()) for ply, record in planned]
    return sorted(plies, key=lambda ply: ply.number or 0)


def is_named(file: Path, planned: Path) -> bool:
    """Say if a picture has the name that a plan gives, with or without its suffix."""
    return _fold(PureWindowsPath(planned).name) in (_fold(file.name), _fold(file.stem))


def _check_one_source(common: Ply, layup: str | None, plan: StrPath | None) -> None:
    if bool(common.targets) + (layup is not None) + (plan is not None) > 1:
        raise ValueError("give only one of a target, a lay-up and a plan")


def _read_layup(layup: str, common: Ply) -> list[Ply]:
    targets = enumerate(map(check_targets, parse_layup(layup)), 1)
    return [replace(common, number=number, targets=own) for number, own in targets]


def common_ply(
    target: Targets, tolerance: float, roi: ArrayLike | None, mask: StrPath | ArrayLike | None
) -> Ply:
    """Check what is asked of every ply, and return it as a first ply without a file."""
    mask = Path(mask) if isinstance(mask, str | os.PathLike) else mask
    return Ply(Path(), 1, check_targets(target), check_tolerance(tolerance), check_roi(roi), mask)


def check_targets(target: Targets) -> tuple[float, ...]:
    """The directions of one ply, in [0, 180)."""
    if target is None:
        return ()
    if isinstance(target, str):
        return check_targets(_parse_targets(target))
    given = list(target) if isinstance(target, Iterable) else [target]
    if len(given) > 2 or not all(isinstance(a, Real) and abs(float(a)) <= 360 for a in given):
        raise ValueError(f"a target is an angle in degrees, or two for cloth, got {target!r}")
    targets = tuple(float(angles.wrap(float(angle))) for angle in given)
    if len(set(targets)) < len(targets):
        raise ValueError(f"the two directions of cloth must differ, got {target!r}")
    return targets


def check_tolerance(tolerance: float) -> float:
    """The allowed deviation to either side, in degrees."""
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) <= MAX_TOLERANCE:
        raise ValueError(
            f"the tolerance must be above 0° and at most {MAX_TOLERANCE:g}°, got {tolerance!r}"
        )
    return float(tolerance)


def parse_roi(text: str) -> Roi | None:
    """Read a region as it is typed: ``10,20,300,200``, or with spaces or semicolons."""
    return check_roi(split_numbers(plain(text)))


def is_cross(text: str) -> bool:
    """Whether a number with a decimal comma, such as ``0,90``, also reads as a right angle."""
    pair = re.fullmatch(r"(-?[0-9]{1,3}),([1-9][0-9]{1,2})", text)
    return pair is not None and int(pair[2]) - int(pair[1]) == 90


def _parse_targets(text: str) -> list[float]:
    """Read ``45°``, ``22,5``, ``0/90``, ``±45`` or ``(0/90)f``."""
    words = re.sub(r"\+/?-", "±", plain(text).removeprefix("'"))
    if re.search(r"[0-9°)\]_] ?[fw]$", words):
        match parse_layup(text):
            case [tuple(cloth)]:
                return list(cloth)
    if words.startswith(("±", "∓")):
        return [sign * parse_degrees(words[1:]) for sign in (1, -1)]
    if is_cross(words):
        pair = words.replace(",", "/")
        raise ValueError(f"{text!r} could be one angle or two: write {pair} for cloth")
    parts = _DIRECTION_SEPARATOR.split(words.strip("()[] "))
    is_list = len(parts) > 1 and re.search("[0-9]", parts[0])
    return [parse_degrees(part) for part in (parts if is_list else [text])]


def _without_masks(files: list[Path], plies: Sequence[Ply]) -> list[Path]:
    """Leave out the masks that lie among the pictures."""
    masks = {ply.mask.resolve() for ply in plies if isinstance(ply.mask, Path)}
    names = {mask.name for mask in masks}
    return [f for f in files if f.name not in names or f.resolve() not in masks] or files


def _match_in_order(files: list[Path], plies: Sequence[Ply], source: str) -> list[Ply]:
    if len(plies) != len(files):
        raise ValueError(f"{source} has {len(plies)} plies, but there are {len(files)} pictures")
    met = dict(zip(sorted(files, key=natural_key), plies, strict=True))
    if len(met) < len(files):
        twice = next(file for file in files if files.count(file) > 1)
        raise ValueError(f"{twice} is given twice, but each ply needs a picture of its own")
    return [replace(met[file], file=file) for file in files]


def _match_rows(files: list[Path], planned: list[tuple[Ply, Record]]) -> list[Ply]:
    """A plan that names no files."""
    _refuse_falling(planned)
    return _match_in_order(files, [ply for ply, _ in planned], "the plan")


def _refuse_falling(planned: list[tuple[Ply, Record]]) -> None:
    """A plan that lists the top ply first would meet the pictures reversed."""
    for (_, above), (_, record) in pairwise(planned):
        before, after = (natural_key(own["ply"] or own["ply_name"])[0] for own in (above, record))
        if len(after) > 1 and after[0] == before[0] and after[:2] < before[:2]:
            raise record.error(
                "the plies' numbers fall here, but pictures meet rows in order:"
                " sort the rows, or add a column 'file'"
            )


def _read_plan(records: list[Record], common: Ply) -> list[tuple[Ply, Record]]:
    # A program that keeps numbers as floats writes 1.0.
    numbers = [re.fullmatch(r"(0*[1-9][0-9]{0,5})(?:[.,]0)?", record["ply"]) for record in records]
    is_numbered = all(numbers)
    planned: list[tuple[Ply, Record]] = []
    for record, number in zip(records, numbers, strict=True):
        tolerance = record["tolerance"]
        try:
            ply = Ply(
                record.file("file"),
                int(number[1]) if number and is_numbered else None,
                check_targets(
                    [
                        a
                        for c in ("target", "target2")
                        if record[c]
                        for a in _parse_targets(record[c])
                    ]
                ),
                check_tolerance(parse_tolerance(tolerance)) if tolerance else common.tolerance,
                parse_roi(record["roi"]) if record["roi"] else common.roi,
                record.file("mask") if record["mask"] else common.mask,
                name=record["ply_name"] or (number[1] if number else record["ply"]),
            )
        except ValueError as error:
            raise record.error(str(error)) from None
        planned.append((ply if is_numbered else _counted(ply, record, planned), record))
    _refuse_repeats(pair for pair in planned if pair[1]["file"])
    return planned


def _counted(ply: Ply, record: Record, earlier: list[tuple[Ply, Record]]) -> Ply:
    """Number a ply by its place. A row with the name and target of the last is the same ply."""
    if not earlier:
        return replace(ply, number=1)
    last, above = earlier[-1]
    is_same = record["ply"] and (record["ply"], ply.name, ply.targets) == (
        above["ply"],
        last.name,
        last.targets,
    )
    return replace(ply, number=(last.number or 0) + (not is_same))


def _refuse_repeats(planned: Iterable[tuple[Ply, Record]]) -> None:
    """One picture may be planned twice only for different areas."""
    lines: dict[object, int] = {}
    for ply, record in planned:
        line = lines.setdefault((ply.file, ply.roi, record["mask"]), record.line)
        if line != record.line:
            raise record.error(
                f"{record['file']} is also on line {line}; each ply needs a picture of its own,"
                " and the two directions of cloth share a cell, as in 0/90"
            )


def _match_plan(files: list[Path], planned: list[tuple[Ply, Record]]) -> list[Ply]:
    files = list(dict.fromkeys(files))
    by_path = {file.resolve(): file for file in files}
    by_name = defaultdict(list)
    for file in files:
        for name in _names(file):
            by_name[name].append(file)

    matched, missing = [], []
    for ply, record in planned:
        exact = by_path.get(ply.file.resolve()) if "\0" not in record["file"] else None
        name = _fold(str(PurePosixPath(record["file"].replace("\\", "/"))))
        found = [exact] if exact else by_name.get(name, [])
        if len(found) > 1:
            raise record.error(f"{record['file']} could be {found[0]} or {found[1]}")
        if found:
            matched.append((replace(ply, file=found[0]), record))
        else:
            missing.append(replace(ply, problem="this planned ply has no picture"))
    _refuse_repeats(matched)

    plies = defaultdict(list)
    for ply, _ in matched:
        plies[ply.file].append(ply)
    unplanned = "this picture is not in the plan"
    return [p for f in files for p in plies[f] or [Ply(f, None, problem=unplanned)]] + missing


def _names(file: Path) -> Iterator[str]:
    """What a plan may call a file: each tail of its path, with or without the suffix."""
    parts = _fold(file.absolute().as_posix()).split("/")
    for start in range(len(parts)):
        yield (tail := "/".join(parts[start:]))
        if file.suffix:
            yield tail.rpartition(".")[0]


def _fold(name: str) -> str:
    """Windows ignores letter case, and macOS stores accents as characters of their own."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").casefold()
