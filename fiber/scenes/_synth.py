"""Writing a data set of generated scenes, or of scenes cut from photographs."""

import json
import math
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import houghkit
from houghkit._support.batch import map_in_order
from houghkit._support.checks import check_choice, check_range
from houghkit._support.files import write_image
from houghkit._support.inputs import StrPath
from houghkit._support.rows import Column, write_rows
from houghkit.angles import wrap

from ._canvas import Canvas, Size, Streams, check_seed
from ._dataset import FORMAT, LABELS, MANIFEST, NO_ANGLE, Progress
from ._directionless import make_directionless
from ._kinds import ALL_KINDS, DIRECTIONLESS, DIRECTIONLESS_KINDS, KINDS, WITH_MOLD
from ._photos import Photographs, compose
from ._scene import Scene, render_scene

DEGREES = 180
#: The fibre paper's 80 lights, each at every whole degree: 5400, 3600 and 5400 pictures.
PAPER_LIGHTS = {"train": 30, "val": 20, "test": 30}
# Labels of this many pictures stay below the limit on a table's size.
MAX_PICTURES = 500_000
# A scene's seed packs the set's seed, the split and the scene's number, so no two coincide, and
# all lie above the seeds below 2**40 that training streams use.
_SET_SHIFT, _SPLIT_SHIFT, _LIGHT_BIT = 40, 32, 1 << 31


class _Job(NamedTuple):
    kind: str
    split: str
    number: int
    total: int
    angle: float
    seed: int
    light: int | None


def write_dataset(
    folder: StrPath,
    kinds: str | Sequence[str] = KINDS,
    *,
    count: int | None = None,
    size: Size = 200,
    seed: int = 0,
    whole_degrees: bool = False,
    splits: bool = False,
    paper: bool = False,
    color: bool = False,
    ply_photos: StrPath | None = None,
    mold_photos: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> int:
    """Write scenes, their masks and a labels.csv, whole or not at all.

    Parameters
    ----------
    folder : path
        New or empty.
    kinds : str or sequence of str
        Among `ALL_KINDS`, or "directionless" for pictures without fibres.
    count : int, optional
        Pictures of each kind, 180 by default. Their angles cover the half circle evenly.
    size, color
        As in `render_scene`.
    seed : int
        Sets with different seeds share no generated texture.
    whole_degrees : bool
        Use only whole angles, as the scores of whole-degree classes need.
    splits : bool
        Divide each kind 3 : 2 : 3 into train, val and test, which share no texture.
    paper : bool
        The fibre paper's design: 180 whole angles under 80 lights, in splits.
    ply_photos, mold_photos : path, optional
        Cut the scenes from these photographs. A ply's angle is measured, unless a labels.csv in
        `ply_photos` gives it.
    overwrite : bool
        Replace a set that was written to `folder` before. Files of other names stay.
    progress : callable, optional
        Wraps the iteration, as ``progress(items, total, description)``.
    **options
        Passed to `render_scene`.

    Returns
    -------
    int
        The number of pictures.
    """
    kinds = [kinds] if isinstance(kinds, str) else list(dict.fromkeys(kinds))
    counts = _counts(kinds, count, splits, paper)
    seed, canvas, folder = check_seed(seed), Canvas(size), Path(folder)
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not overwrite)):
        held = f" (it holds {min(folder.iterdir()).name})" if folder.is_dir() else ""
        raise FileExistsError(
            f"{folder} exists and is not an empty folder{held}; name a new one, or give --overwrite"
        )
    for photos in filter(None, (ply_photos, mold_photos)):
        source, target = Path(photos).resolve(), folder.resolve()
        if overwrite and (source.is_relative_to(target) or target.is_relative_to(source)):
            raise ValueError(f"{photos} is an input, so it must lie apart from {folder}")
    _check_photos(kinds, ply_photos, mold_photos, options)
    studio = _Studio(canvas, color, options)
    if ply_photos is not None:
        studio.plies = Photographs(ply_photos, canvas, counts, ply=True)
    if mold_photos is not None:
        studio.molds = Photographs(mold_photos, canvas, counts, ply=False)

    columns = ["file", "angle", "mask", "kind"]
    columns += ["split"] * (len(counts) > 1) + ["weft_angle"] * ("woven" in kinds)
    columns += ["source"] * (ply_photos is not None)
    total = len(kinds) * sum(counts.values())
    manifest = {
        "format": FORMAT,
        "houghkit": houghkit.__version__,
        "scenes": "generated" if ply_photos is None else "cut from photographs",
        "seed": seed,
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
        draft = Path(name)
        jobs = _jobs(kinds, counts, seed, whole_degrees or paper, paper)
        rows: Any = map_in_order(lambda job: studio.write(draft, job), jobs)
        # Closing stops the workers before a failed draft is removed.
        with closing(rows), (draft / LABELS).open("w", encoding="utf-8", newline="") as labels:
            shown = rows if progress is None else progress(rows, total, "Writing scenes")
            write_rows(shown, [Column(column) for column in columns], "csv", labels)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        _publish(draft, folder)
    return total


def _publish(draft: Path, folder: Path) -> None:
    """Move a finished set into place. Its labels come last, so that half a set is none."""
    was_generated = (folder / MANIFEST).is_file()
    (folder / LABELS).unlink(missing_ok=True)
    for entry in "pictures", "masks":
        if not (folder / entry).exists():
            (draft / entry).rename(folder / entry)
            continue
        for kind in (*ALL_KINDS, DIRECTIONLESS) if was_generated else ():
            for old in list((folder / entry / kind).rglob("*.png")):
                if re.fullmatch("[0-9]{5,6}", old.stem):
                    old.unlink()
        for new in list((draft / entry).rglob("*.png")):
            target = folder / new.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            new.replace(target)
    for entry in MANIFEST, LABELS:
        (draft / entry).replace(folder / entry)


@dataclass
class _Studio:
    """Makes each job's scene, from a seed alone or from photographs."""

    canvas: Canvas
    color: bool
    options: Mapping[str, Any] = field(default_factory=dict)
    plies: Photographs | None = None
    molds: Photographs | None = None

    def write(self, folder: Path, job: _Job) -> dict[str, Any]:
        """Write a scene's picture and mask, and return its row of the labels."""
        scene, source = self._scene(job)
        name = Path(job.kind, job.split, f"{job.number:05d}.png").as_posix()
        write_image(folder / "pictures" / name, scene.picture)
        write_image(folder / "masks" / name, scene.mask)
        return {
            "file": f"pictures/{name}",
            "angle": NO_ANGLE if math.isnan(scene.angle) else scene.angle,
            "mask": f"masks/{name}",
            "kind": job.kind,
            "split": job.split,
            "weft_angle": scene.second_angle if job.kind == "woven" else None,
            "source": source,
        }

    def _scene(self, job: _Job) -> tuple[Scene, str | None]:
        shape = self.canvas.shape
        common: dict[str, Any] = {"size": shape, "seed": job.seed, "color": self.color}
        if job.kind == DIRECTIONLESS:
            kind = DIRECTIONLESS_KINDS[job.number % len(DIRECTIONLESS_KINDS)]
            picture, nowhere = make_directionless(kind, **common), np.zeros(shape, bool)
            return Scene(picture, nowhere, math.nan, math.nan, np.full(shape, np.nan)), None
        if self.plies is None:
            scene = render_scene(job.kind, job.angle, light=job.light, **common, **self.options)
            return scene, None
        rng, progress = Streams.seeded(job.seed, job.light), job.number / job.total
        source = self.plies.pick(job.split, progress)
        ply, mold = self.plies.crop(rng.ply, source, job.angle), None
        if self.molds is not None and job.kind in WITH_MOLD:
            heading = rng.mold.uniform(0, 180)
            mold = self.molds.crop(rng.mold, self.molds.pick(job.split, progress), heading)
        scene = compose(job.kind, job.angle, rng, self.canvas, ply, mold, self.color)
        return scene, source.file.name


def _counts(kinds: Sequence[str], count: int | None, splits: bool, paper: bool) -> dict[str, int]:
    """Return the pictures of a kind in each split; the split "" stands for none."""
    if not kinds:
        raise ValueError("name at least one kind of scene")
    for kind in kinds:
        check_choice("kind of scene", kind, (*ALL_KINDS, DIRECTIONLESS))
    if paper:
        if count is not None:
            raise ValueError("the paper's preset has its own count: 14400 pictures of each kind")
        return {split: lights * DEGREES for split, lights in PAPER_LIGHTS.items()}
    count = DEGREES if count is None else count
    least, most = len(PAPER_LIGHTS) if splits else 1, MAX_PICTURES // len(kinds)
    count = check_range("count", count, least, most)
    if not splits:
        return {"": count}
    outer = count * PAPER_LIGHTS["train"] // sum(PAPER_LIGHTS.values())
    return {"train": outer, "val": count - 2 * outer, "test": outer}


def _check_photos(
    kinds: Sequence[str], ply: StrPath | None, mold: StrPath | None, options: Mapping[str, Any]
) -> None:
    if ply is None:
        if mold is not None:
            raise ValueError("photographs of mould need photographs of ply to lie on them")
        return
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f"photographs give {', '.join(KINDS)} scenes, not {kind}")
        if kind in WITH_MOLD and mold is None:
            raise ValueError(
                f"{kind} scenes need photographs of bare mould too; "
                "without any, ask for the kinds normal and longline"
            )
    if options:
        raise ValueError(f"{', '.join(options)} cannot be set for scenes from photographs")


def _jobs(
    kinds: Sequence[str], counts: Mapping[str, int], seed: int, whole: bool, by_light: bool
) -> Iterator[_Job]:
    """Yield the scenes to make. As in the paper, each kind spoils the same plies in its way."""
    for kind in kinds:
        for split, total in counts.items():
            base = (seed + 1) << _SET_SHIFT | ["", *PAPER_LIGHTS].index(split) << _SPLIT_SHIFT
            rng = np.random.default_rng(base)
            rounds = [rng.permutation(DEGREES) for _ in range(total // DEGREES)]
            rest = total % DEGREES
            rounds.append((rng.permutation(rest) * DEGREES + rng.integers(DEGREES)) // max(rest, 1))
            angles = np.concatenate(rounds).astype(float)
            if not whole:
                angles = np.round(wrap(angles + rng.uniform(-0.5, 0.5, total)), 3)
            for number, angle in enumerate(angles.tolist()):
                light = base | _LIGHT_BIT | number // DEGREES if by_light else None
                yield _Job(kind, split, number, total, angle, base | number, light)
