"""Inspecting pictures: one in memory, or any number of files on any executor."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from numpy.typing import ArrayLike

import baselines
from baselines import Orientation
from houghkit import Picture, read_picture
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe, memory_errors
from houghkit._support.inputs import StrPath
from houghkit._support.pictures import check_picture

from .._camera.view import View, check_camera, make_view
from .._plans.plan import DEFAULT_TOLERANCE, Ply, Targets, common_ply, match_plies
from .rotations import doubt_rotation, mixed_rotations
from .row import Evidence, Row
from .sequence import Step, laying_steps
from .settings import Settings, check_method, load_mask, stamp
from .verdict import judge, unmeasured_row

# A network measures this many pictures of at most this many values together.
NETWORK_BATCH, SMALL_PICTURE = 8, 2**20


class Inspection(Iterator[Row]):
    """The rows of `inspect`, measured as they are asked for. `plies` lists what is to come."""

    def __init__(
        self, steps: Sequence[Step], settings: Settings, executor: Executor | None
    ) -> None:
        self.plies = [step.ply for step in steps]
        self._rows = _stream(steps, settings, executor)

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
        Where the part's 0° points: counter-clockwise from +x, or in the frame if there is one.
    clockwise : bool
        The part's angles count the other way round.
    frame : (4, 2) array, optional
        The pixel corners of a rectangle on the table: the origin, along 0°, opposite, along 90°.
    frame_size : (float, float), optional
        That rectangle's sides along 0° and 90°, in any unit.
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
    camera = check_camera(zero, clockwise, frame, frame_size)
    common = common_ply(target, DEFAULT_TOLERANCE if tolerance is None else tolerance, roi, mask)
    first = None if before is None else Path(before)
    plies = match_plies(paths, common, layup, plan, encoding, tolerance is not None, first)
    if isinstance(common.mask, Path):
        load_mask(common.mask)  # One that cannot be read is the caller's error, not each row's.
    measuring = check_method(method, weights, device, families, plies)
    settings = Settings(*measuring, families, camera, layup, None if plan is None else Path(plan))
    if first:
        read_picture(first)  # likewise
    is_laminate = layup is not None or plan is not None
    steps = laying_steps(plies, first) if is_laminate else [Step(ply, first) for ply in plies]
    return Inspection(steps, settings, executor)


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
    camera = check_camera(zero, clockwise, frame, frame_size)
    ply = common_ply(target, tolerance, roi, mask)
    settings = Settings(*check_method(method, weights, device, families, [ply]), families, camera)
    before = None if previous is None else _view_before(previous, image, ply, settings)
    return judge(_view(image, ply, settings), Evidence(ply, settings), before)


def _stream(
    steps: Sequence[Step], settings: Settings, executor: Executor | None
) -> Generator[Row, None, None]:
    is_network = settings.method not in baselines.METHODS
    batches = _batches(steps, NETWORK_BATCH if is_network else 1)
    doubt = mixed_rotations([step.ply for step in steps])
    for rows in map_in_order(partial(_inspect_files, settings), batches, executor):
        yield from (doubt_rotation(row, doubt) for row in rows) if doubt else rows


def _batches(steps: Iterable[Step], size: int) -> Iterator[list[Step]]:
    rest = iter(steps)
    while batch := list(islice(rest, size)):
        yield batch


def _inspect_files(settings: Settings, steps: Sequence[Step]) -> list[Row]:
    """Inspect a batch. Only small pictures wait for each other, so that memory stays flat."""
    rows: dict[int, list[Row]] = {}
    waiting: dict[int, tuple[View, Evidence]] = {}

    @contextmanager
    def answering_errors(place: int, evidence: Evidence) -> Iterator[None]:
        try:
            with memory_errors():
                yield
        except (ValueError, OSError, MemoryError) as error:
            rows[place] = [unmeasured_row(evidence, describe(error), "unreadable")]

    for place, (ply, earlier, twin) in enumerate(steps):
        with answering_errors(place, Evidence(ply, settings)):
            if ply.problem:
                raise ValueError(ply.problem)
            evidence = Evidence(ply, settings, stamp(ply.file), before=earlier)
            if twin:
                same = f"ply {twin.name or twin.number} has the same area of the same file"
                rows[place] = [
                    unmeasured_row(
                        evidence, f"{same}: no new ply was laid", "no_new_ply", "uncertain"
                    )
                ]
                continue
            picture = read_picture(ply.file)
            view = _view(picture, ply, settings)
            before = None
            if earlier:
                with suppress(ValueError, OSError):  # Its own row tells; this ply is judged alone.
                    before = _view_before(read_picture(earlier), picture, ply, settings)
            if len(steps) > 1 and before is None and view.picture.size <= SMALL_PICTURE:
                waiting[place] = view, evidence
            else:
                rows[place] = judge(view, evidence, before)

    measured: dict[int, Orientation] = {}
    if waiting:
        with suppress(ValueError):  # One by one, the error goes to the picture that caused it.
            views = [view for view, _ in waiting.values()]
            measured = dict(zip(waiting, settings.measure_together(views), strict=True))
    for place, (view, evidence) in waiting.items():
        with answering_errors(place, evidence):
            rows[place] = judge(view, evidence, None, measured.get(place))
    return [row for place in sorted(rows) for row in rows[place]]


def _view(image: ArrayLike | Picture, ply: Ply, settings: Settings) -> View:
    mask = load_mask(ply.mask) if isinstance(ply.mask, Path) else ply.mask
    return make_view(image, mask, ply.roi, settings.camera)


def _view_before(
    previous: ArrayLike | Picture, image: ArrayLike | Picture, ply: Ply, settings: Settings
) -> View | None:
    """The ply's area in the picture before; None if that has another size."""
    pixels = (p.pixels if isinstance(p, Picture) else p for p in (previous, image))
    sizes = {check_picture(own).shape[:2] for own in pixels}
    return _view(previous, ply, settings) if len(sizes) == 1 else None
