"""Inspecting pictures: one in memory, or any number of files on any executor."""

import math
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from numpy.typing import ArrayLike

import baselines
from baselines import Orientation
from houghkit import Picture, read_picture
from houghkit._support.batch import map_in_order
from houghkit._support.errors import memory_errors
from houghkit._support.inputs import StrPath

from .._camera.calibration import Calibration
from .._camera.table import Unplaced
from .._camera.view import Shot, check_camera
from .._plans.plan import DEFAULT_TOLERANCE, Targets, common_ply, match_plies
from .acceptance import Reasons, check_acceptances, with_acceptance
from .rotations import doubt_rotation, mixed_rotations
from .row import Acceptance, Evidence, Row
from .sequence import Step, laying_steps
from .settings import Settings, check_method, check_request, picture_checksum, stamp
from .shots import UNMEASURABLE, error_row, judge_shot, shot_before, twin_row, view_of
from .verdict import unmeasured_row

# A network measures this many pictures of at most this many pixels together.
NETWORK_BATCH, SMALL_PICTURE = 8, 2**20


class Inspection(Iterator[Row]):
    """The rows of `inspect`, measured as they are asked for. `plies` lists what is to come."""

    def __init__(
        self,
        steps: Sequence[Step],
        settings: Settings,
        accepted: Mapping[int, Acceptance],
        executor: Executor | None,
    ) -> None:
        self.plies = [step.ply for step in steps]
        self._rows = _stream(steps, settings, accepted, executor)

    def __next__(self) -> Row:
        return next(self._rows)

    def close(self) -> None:
        """Stop early, and cancel the work that has not begun."""
        self._rows.close()


def inspect(
    paths: StrPath | Iterable[StrPath] = (),
    *,
    target: Targets = None,
    layup: str | None = None,
    plan: StrPath | None = None,
    before: StrPath | None = None,
    tolerance: float | None = None,
    families: int = 1,
    method: str | None = None,
    weights: StrPath | None = None,
    device: str | None = None,
    roi: ArrayLike | None = None,
    mask: StrPath | ArrayLike | None = None,
    zero: float = 0.0,
    clockwise: bool = False,
    frame: ArrayLike | None = None,
    frame_size: ArrayLike | None = None,
    camera: StrPath | Calibration | None = None,
    board: bool = False,
    accept: Reasons | None = None,
    record: Mapping[str, object] | None = None,
    encoding: str | None = None,
    executor: Executor | None = None,
) -> Inspection:
    """Measure the fibre angle in each picture and, given targets, judge each ply.

    Parameters
    ----------
    paths : path or iterable of paths
        Pictures and folders. May be left out where a plan names them.
    target : float or (float, float), optional
        The planned angle of every ply in degrees; two for cloth.
    layup : str, optional
        Instead, a laminate code (see `parse_layup`). Pictures meet plies in natural order.
    plan : path, optional
        Instead, a CSV or .xlsx table: ``target``, and optionally ``file``, ``ply``, ``tolerance``,
        ``roi`` and ``mask``.
    before : path, optional
        A picture of the tool before the first ply. With a lay-up or plan, each later picture is
        compared with the one before it, and only what has changed is judged.
    tolerance : float, optional
        The allowed deviation to either side, in degrees, where a plan gives none; by default 3.
    families : int
        How many directions to measure in each picture. Two targets imply two.
    method : str, optional
        One of `baselines.METHODS`, by default "robust_hough", or the name of a network.
    weights : path, optional
        A network from ``fiber train``.
    device : str, optional
        Where a network runs, as in `load_network`.
    roi : (x, y, width, height), optional
        The pixels that count.
    mask : path or (H, W) bool array, optional
        True, or white, where pixels count.
    zero : float
        Where the part's 0° points: counter-clockwise from +x, or on the table if a frame, a
        camera file or a board gives one.
    clockwise : bool
        The part's angles count the other way round.
    frame : (4, 2) array, optional
        The pixel corners of a rectangle on the table: the origin, along 0°, opposite, along 90°.
    frame_size : (float, float), optional
        That rectangle's sides along 0° and 90°, in any unit.
    camera : path or Calibration, optional
        Instead of a frame, a camera file: its lens, and the table as that camera saw it.
    board : bool
        The table and the rosette are those of a printed board that lies in each picture.
    accept : dict, optional
        For a ply's number or name, the reason why it may stand though it does not pass.
    record : dict, optional
        Keys and values, such as the part and its serial number, for each row and the report.
    encoding : str, optional
        Of a CSV plan that is not UTF-8 or UTF-16.
    executor : concurrent.futures.Executor, optional
        Where the pictures are read and measured; by default on all cores of this process.

    Returns
    -------
    iterator of Row
        A row for each picture and family, in input order. A file that cannot be measured gets
        the status "error". Wrong arguments raise at once, before any picture is read.

    Examples
    --------
    >>> for row in inspect("plies/", layup="[0/±45/90]s"):  # doctest: +SKIP
    ...     print(row.ply, row.status, row.message)
    """
    placed = check_camera(zero, clockwise, frame, frame_size, camera, board)
    common = common_ply(target, DEFAULT_TOLERANCE if tolerance is None else tolerance, roi, mask)
    first = None if before is None else Path(before)
    plies = match_plies(paths, common, layup, plan, encoding, tolerance is not None, first)
    measuring = check_method(method, weights, device, families, plies)
    settings = check_request(
        Settings(*measuring, families, placed, layup), plan, record, [common], first
    )
    is_laminate = layup is not None or plan is not None
    steps = laying_steps(plies, first) if is_laminate else [Step(ply, first) for ply in plies]
    return Inspection(steps, settings, check_acceptances(accept, plies), executor)


def inspect_image(
    image: ArrayLike | Picture,
    *,
    target: Targets = None,
    previous: ArrayLike | Picture | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    families: int = 1,
    method: str | None = None,
    weights: StrPath | None = None,
    device: str | None = None,
    roi: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    zero: float = 0.0,
    clockwise: bool = False,
    frame: ArrayLike | None = None,
    frame_size: ArrayLike | None = None,
    camera: StrPath | Calibration | None = None,
    board: bool = False,
) -> list[Row]:
    """Judge one picture in memory, such as a camera's latest. The keywords are those of `inspect`.

    `previous` is the same camera's picture before this ply was laid: what has not changed since
    is left out. One that does not match at all is passed over.

    Returns
    -------
    list of Row
        One for each family. A picture that cannot be measured raises ValueError.

    Examples
    --------
    >>> import fiber
    >>> picture, _ = fiber.make_scene("longline", -45)
    >>> inspect_image(picture, target=45)[0].status
    'fail'
    """
    placed = check_camera(zero, clockwise, frame, frame_size, camera, board)
    ply = common_ply(target, tolerance, roi, mask)
    settings = Settings(*check_method(method, weights, device, families, [ply]), families, placed)
    before = None
    with suppress(Unplaced):
        before = None if previous is None else Shot(previous, placed)
    captured = image.captured if isinstance(image, Picture) else None
    return judge_shot(Shot(image, placed), Evidence(ply, settings, captured=captured), before)


def _stream(
    steps: Sequence[Step],
    settings: Settings,
    accepted: Mapping[int, Acceptance],
    executor: Executor | None,
) -> Generator[Row, None, None]:
    is_network = settings.method not in baselines.METHODS
    batches = _batches(steps, NETWORK_BATCH if is_network else 1)
    doubt = "" if settings.camera.fixes_rotation else mixed_rotations([step.ply for step in steps])
    for rows in map_in_order(partial(_inspect_files, settings), batches, executor):
        for row in rows:
            yield with_acceptance(doubt_rotation(row, doubt) if doubt else row, accepted)


def _batches(steps: Iterable[Step], size: int) -> Iterator[list[Step]]:
    rest = iter(steps)
    while batch := list(islice(rest, size)):
        yield batch


def _inspect_files(settings: Settings, steps: Sequence[Step]) -> list[Row]:
    """Inspect a batch. Only small pictures wait for each other, so that memory stays flat."""
    rows: dict[int, list[Row]] = {}
    waiting: dict[int, tuple[Shot, Evidence]] = {}
    for place, (ply, earlier, twin) in enumerate(steps):
        evidence = Evidence(ply, settings)
        if ply.problem:
            reason = "unplanned" if ply.number is None else "no_picture"
            rows[place] = [unmeasured_row(evidence, ply.problem, reason)]
            continue
        try:
            with memory_errors():
                evidence = replace(evidence, stamp=stamp(ply.file))
                evidence = replace(evidence, checksum=picture_checksum(ply.file))
                if twin:
                    rows[place] = [twin_row(evidence, twin)]
                    continue
                picture = read_picture(ply.file)
                evidence = replace(evidence, captured=picture.captured)
                shot = Shot(picture, settings.camera)
                is_small = math.prod(picture.pixels.shape[:2]) <= SMALL_PICTURE
                before = shot_before(earlier, settings.camera)
                if len(steps) > 1 and before is None and is_small:
                    waiting[place] = shot, evidence
                else:
                    rows[place] = judge_shot(shot, replace(evidence, before=earlier), before)
        except UNMEASURABLE as error:
            rows[place] = [error_row(evidence, error)]

    measured: dict[int, Orientation] = {}
    if waiting:
        with suppress(ValueError):  # One by one, the error goes to the picture that caused it.
            views = [view_of(shot, evidence.ply) for shot, evidence in waiting.values()]
            measured = dict(zip(waiting, settings.measure_together(views), strict=True))
    for place, (shot, evidence) in waiting.items():
        try:
            with memory_errors():
                rows[place] = judge_shot(shot, evidence, None, measured.get(place))
        except UNMEASURABLE as error:
            rows[place] = [error_row(evidence, error)]
    return [row for place in sorted(rows) for row in rows[place]]
