"""Labelled pictures in folders, and the names of what `potato segment` writes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from houghkit import read_mask
from houghkit._support.files import identity
from houghkit._support.inputs import StrPath, list_pictures
from houghkit._support.outputs import read_record

from ._checks import check_plane
from ._paper.colour import Bytes
from ._paper.pixels import check_not_inverted
from ._photograph import read_photograph

MASK_ENDING, OVERLAY_ENDING = "_mask", "_overlay"

Labelled = tuple[Bytes, NDArray[np.bool_]]


def read_labelled(images: StrPath, masks: StrPath | None = None) -> Iterator[Labelled]:
    """Yield each picture of a folder, as 8-bit RGB, with its mask.

    The mask of ``a.jpg`` is ``a.png`` or ``a_mask.png``, of any suffix and letter case, in the
    folder `masks`. Without that, `images` holds the two folders ``images`` and ``masks``.
    One picture and one mask may be named instead.
    """
    return (read_pair(*pair) for pair in match_masks(images, masks))


def read_patches(potato: StrPath, other: StrPath) -> Iterator[Labelled]:
    """Yield the patches in a folder of potato and one of anything else, with their masks."""
    for folder, is_potato in ((potato, True), (other, False)):
        for path in list_pictures(folder):
            rgb, opaque, _ = read_photograph(path)
            rgb = rgb if opaque is None else _as_patch(rgb[opaque])
            yield rgb, np.full(rgb.shape[:2], is_potato)


def _as_patch(colours: Bytes) -> Bytes:
    """Only a patch's colours count, so its opaque pixels may be laid out anew."""
    side = math.isqrt(len(colours))
    return colours[: len(colours) // side * side].reshape(-1, side, 3)


def unzip(labelled: Iterable[Labelled]) -> tuple[Iterator[Bytes], Iterator[NDArray[np.bool_]]]:
    """Return the pictures and the masks, to be taken in turn. Only one pair is held at a time."""
    masks: list[NDArray[np.bool_]] = []

    def pictures() -> Iterator[Bytes]:
        for rgb, mask in labelled:
            masks.append(mask)
            yield rgb

    def waiting() -> Iterator[NDArray[np.bool_]]:
        while masks:
            yield masks.pop()

    return pictures(), waiting()


def read_pair(picture: Path, mask: Path) -> Labelled:
    """Read a colour picture and its mask, on square pixels."""
    photograph, painted = read_photograph(picture), read_mask(mask)
    try:
        plane = photograph.source.to_square(check_plane(painted, photograph.source.pixels.shape))
        if photograph.opaque is not None:
            plane = plane & photograph.opaque
        check_not_inverted(photograph.rgb, plane)
    except ValueError as error:
        raise ValueError(f"{mask}: {error}") from None
    return photograph.rgb, plane


def match_masks(images: StrPath, masks: StrPath | None) -> list[tuple[Path, Path]]:
    """Pair each picture with its mask's file, as `read_labelled` describes."""
    if masks is None:
        is_rig = _is_rig(Path(images))
        images, masks = Path(images, "images"), Path(images, "masks")
        if not is_rig:
            raise ValueError(f"name the masks too, or a folder that holds {images} and {masks}")
    images, masks = Path(images), Path(masks)
    for path in (images, masks):
        path.stat()  # a missing one is named
    if images.is_file() and masks.is_file():
        return [(images, masks)]
    named: dict[str, list[Path]] = {}
    for path in list_pictures(masks, outputs=True):
        named.setdefault(_key(path, masks), []).append(path)
    # The masks' folder may lie inside the pictures'.
    used = set() if masks == images else {path for paths in named.values() for path in paths}
    matched = []
    for picture in list_pictures(images):
        key = _key(picture, images)
        found = [
            path
            for path in named.get(key, []) + named.get(key + MASK_ENDING, [])
            if not path.samefile(picture)
        ]
        if len(found) > 1:
            raise ValueError(f"{picture} has several masks: {', '.join(map(str, found))}")
        if found:
            matched.append((picture, found[0]))
        elif picture not in used and not key.endswith((MASK_ENDING, OVERLAY_ENDING)):
            raise ValueError(f"{picture} has no mask in {masks}")
    if not matched:
        raise ValueError(f"no picture in {images} has a mask in {masks}")
    return matched


def _key(path: Path, folder: Path) -> str:
    inner = Path(path.name) if path == folder else path.relative_to(folder)
    return inner.with_suffix("").as_posix().casefold()


def _is_rig(folder: Path) -> bool:
    return (folder / "images").is_dir() and (folder / "masks").is_dir()


def list_photographs(paths: Iterable[Path]) -> list[Path]:
    """List pictures to segment: not a labelled folder's masks, nor an earlier run's results."""
    pictures = list_pictures(path / "images" if _is_rig(path) else path for path in paths)
    folders = {folder for path in pictures for folder in path.parents if folder.name == "masks"}
    masks = {folder for folder in folders if _is_rig(folder.parent)}
    kept = [path for path in pictures if masks.isdisjoint(path.parents) and not _is_result(path)]
    return kept or pictures


def _is_result(path: Path) -> bool:
    """A mask or an overlay is known by its partner or its record, even once it is corrected."""
    pair = _pair(path.parent, path.stem.rpartition("_")[0])
    return path in pair and (all(map(Path.exists, pair)) or read_record(path) is not None)


def _pair(folder: Path, stem: str) -> tuple[Path, Path]:
    return folder / f"{stem}{MASK_ENDING}.png", folder / f"{stem}{OVERLAY_ENDING}.jpg"


def output_names(pictures: Sequence[Path], folder: Path) -> list[tuple[Path, Path]]:
    """Name a mask and an overlay for each picture. No name is an input's, or comes twice."""
    taken = {identity(path) for path in pictures}
    namesakes = defaultdict(list)
    for place, picture in enumerate(pictures):
        namesakes[picture.stem.casefold()].append(place)
    names = {}
    for places in namesakes.values():
        stem = pictures[places[0]].stem
        copies = (_pair(folder, f"{stem}-{n}" if n > 1 else stem) for n in count(1))
        free = (pair for pair in copies if taken.isdisjoint(map(identity, pair)))
        pairs = list(islice(free, len(places)))
        taken.update(identity(path) for pair in pairs for path in pair)
        # A picture keeps its earlier name when a namesake that sorts before it is added.
        waiting = {identity(pictures[place]): place for place in places}
        unclaimed = []
        for pair in pairs:
            record = read_record(pair[0]) or read_record(pair[1])  # a refused one has no mask
            source = identity(next(iter(record.sources))) if record and record.sources else ""
            if source in waiting:
                names[waiting.pop(source)] = pair
            else:
                unclaimed.append(pair)
        names.update(zip([p for p in places if p not in names], unclaimed, strict=True))
    return [names[place] for place in range(len(pictures))]
