"""A watch: which ply comes next, and which picture is a try at it."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from houghkit._support.inputs import StrPath
from houghkit._support.outputs import Outputs

from .._camera.calibration import Calibration
from .._camera.view import check_camera
from .._inspection.acceptance import Reasons, check_acceptances, stands, with_acceptance
from .._inspection.rotations import doubt_rotation, rotation_doubt
from .._inspection.row import Acceptance, Evidence, Row
from .._inspection.settings import Settings, Stamp, check_method, check_request, picture_checksum
from .._inspection.verdict import unmeasured_row
from .._plans.plan import DEFAULT_TOLERANCE, Ply, common_ply, is_named, planned_plies
from .._reports.page import write_report
from .arrivals import POLL, Arrival, Arrivals
from .journal import Journal, Try
from .stages import Inspector, make_stages


class Watch(Iterator[Row]):
    """The rows of `watch`: first those on record, then each as its picture arrives.

    `plies` lists the laminate, `next` what the next picture is to show, and `rows` every try so
    far with a row for each ply to come. `close` lets go of the folder.
    """

    def __init__(
        self,
        folder: Path,
        plies: Sequence[Ply],
        settings: Settings,
        tool: Path | None,
        accepted: dict[int, Acceptance],
        report: Path | None,
        overwrite: bool,
        tell: Callable[[str], None],
    ) -> None:
        self.plies, self._settings, self._tell = list(plies), settings, tell
        self._accepted, self._report = accepted, report
        self._stages = make_stages(plies)
        self._inspector = Inspector(self._stages, settings, tool)
        masks = [ply.mask for ply in plies if isinstance(ply.mask, Path)]
        self._arrivals = Arrivals(folder, filter(None, [tool, *masks]))
        self._held: set[Path] = set()
        self._journal = Journal(folder, settings)
        try:
            self._resume(overwrite)
            others = [tool, settings.plan, settings.weights, settings.camera.file, *masks]
            # The record is the report's source: its pictures may be written over.
            self._outputs = Outputs(
                [(report, [self._journal.head])],
                [*others, *self._arrivals.files()],
                overwrite or (report is not None and self._journal.was_writing(report)),
            )
            self._accept_on_record()
        except BaseException:
            self._journal.close()
            raise
        self._rows = self._run()

    def __next__(self) -> Row:
        return next(self._rows)

    def close(self) -> None:
        """Stop watching. The same call of `watch` carries on."""
        self._rows.close()
        self._journal.close()

    @property
    def next(self) -> list[Ply]:
        """What the next picture is to show; nothing once the last ply is done."""
        return [ply for stage in self._stages[self._stage :][:1] for ply in stage.plies]

    @property
    def rows(self) -> list[Row]:
        """The rows of every try, and an "error" row for each ply that has none yet."""
        tried = self._tries[-1].stage + 1 if self._tries else 0
        evidence = [
            Evidence(ply, self._settings, stage=index)
            for index, stage in enumerate(self._stages[tried:], tried)
            for ply in stage.plies
        ]
        to_come = [
            replace(unmeasured_row(e, "not laid yet", "not_laid"), file="") for e in evidence
        ]
        return [row for own in self._tries for row in own.rows] + to_come

    @property
    def _tries(self) -> list[Try]:
        return self._journal.tries

    @property
    def _stage(self) -> int:
        return self._tries[-1].stage + stands(self._tries[-1].rows) if self._tries else 0

    def _resume(self, overwrite: bool) -> None:
        self._journal.load()
        if not (cause := self._other_laminate()):
            return
        if not overwrite:
            raise ValueError(
                f"{cause}: to carry on, give the same again; for another part, watch another"
                " folder; or give --overwrite to judge this one's pictures anew"
            )
        self._journal.begin_again()
        self._arrivals.forget()

    def _other_laminate(self) -> str:
        """Why the record cannot be that of the laminate that is asked for, if it cannot."""
        given = dict(self._settings.record)
        for own in self._tries:
            is_binding = stands(own.rows) or own.stage >= len(self._stages)
            if is_binding and (changed := self._changed(own)):
                return f"{own.file} is on record with another {changed}"
            for key, value in own.rows[0].record.items():
                if given.get(key, value) != value:
                    return f"{own.file} is on record with {key}={value}"
        waiting = self._waiting()
        if not self._stage or any(t.file.exists() and t.file not in waiting for t in self._tries):
            return ""
        # A camera may save every picture under one name.
        names = {own.file for own in self._tries}
        if self.next and len(names) == 1 and names <= set(waiting):
            return ""
        return f"the pictures on record, such as {self._tries[0].file}, are all gone"

    def _changed(self, own: Try) -> str:
        if own.stage >= len(self._stages):
            return "number of plies"
        terms = self._inspector.terms(own.stage)
        return next((name for name in terms if own.terms.get(name) != terms[name]), "")

    def _accept_on_record(self) -> None:
        """Accept the last try. An acceptance that is on record already is not used twice."""
        used = {(row.ply, row.accepted["reason"]) for row in self.rows if row.accepted}
        self._accepted = {
            number: own
            for number, own in self._accepted.items()
            if (number, own["reason"]) not in used
        }
        if self._tries and self._is_accepted(last := self._tries[-1]):
            if changed := self._changed(last):
                raise ValueError(f"{last.file} was judged with another {changed}: take it again")
            self._accept(last)
            self._journal.update()
        if not self._waiting():
            self._refuse_left_over()

    def _is_accepted(self, own: Try) -> bool:
        return any(with_acceptance(row, self._accepted) is not row for row in own.rows)

    def _accept(self, own: Try) -> None:
        own.rows = [with_acceptance(row, self._accepted) for row in own.rows]
        done = {row.ply for row in own.rows if row.accepted}
        self._accepted = {n: rest for n, rest in self._accepted.items() if n not in done}

    def _refuse_left_over(self) -> None:
        """Nobody can let a picture stand that has not been taken."""
        to_come = {ply.number for stage in self._stages[self._stage :] for ply in stage.plies}
        for number in self._accepted:
            label = next(ply.label for ply in self.plies if ply.number == number)
            if number in to_come:
                raise ValueError(f"ply {label} has no try to accept yet: leave out --accept")
            self._tell(f"ply {label} stands already, so there is nothing to accept")
        self._accepted = {}

    def _run(self) -> Generator[Row, None, None]:
        try:
            self._write_report()
            yield from [row for own in self._tries for row in own.rows]
            if self.next:
                self._inspector.warm_up()
            while self.next:
                again = self._attempt(self._stage) > 1
                self._tell(f"next: {self._stages[self._stage]}{', again' if again else ''}")
                yield from self._take().rows
            self._refuse_left_over()
            for file in self._waiting():
                self._tell(f"{file} was not judged: the last ply is done")
        finally:
            self._journal.close()

    def _take(self) -> Try:
        """Wait for the next picture, judge it, and put it on record."""
        stage = self._stage
        earlier = self._standing(self._stages[stage].before)
        self._inspector.prepare(stage, earlier)
        while (arrival := self._next_arrival(stage)) is None:
            self._refuse_left_over()
            time.sleep(POLL)
        new = self._inspector.judge(stage, arrival, earlier, self._attempt(stage))
        self._arrivals.finish(arrival.file, arrival.stamp)
        self._doubt_rotation(new)
        if self._is_accepted(new) and self._is_last_try(new):
            self._accept(new)
        self._journal.add(new)
        self._write_report()
        return new

    def _next_arrival(self, stage: int) -> Arrival | None:
        """The next picture for a stage, once it is whole; None if there is none."""
        named = [own.named for own in self._stages[stage:] if own.named]
        while files := self._waiting():
            # A picture that the plan names waits for its own ply.
            own = [file for file in files if named and is_named(file, named[0])]
            free = [file for file in files if not any(is_named(file, name) for name in named)]
            if not (own or free):
                for file in set(files) - self._held:
                    self._tell(f"{file} waits: the plan names it for a later ply")
                self._held |= set(files)
                break
            if arrival := self._arrivals.read((own or free)[0]):
                return arrival
            time.sleep(POLL)
        return None

    def _waiting(self) -> list[Path]:
        return self._arrivals.look(self._is_on_record)

    def _is_on_record(self, file: Path, stamp: Stamp) -> bool:
        """Say if a file has been judged, though it may have been copied or renamed since."""
        if any((own.file, own.stamp) == (file, stamp) for own in self._tries):
            return True
        alike = [
            own for own in self._tries
            if own.stamp[0] == stamp[0] and (own.file == file or not own.file.exists())
        ]  # fmt: skip
        with suppress(OSError):
            checksum = picture_checksum(file) if alike else None
            for own in alike:
                if checksum and own.checksum == checksum:
                    own.file = file
                    return True
        return False

    def _is_last_try(self, new: Try) -> bool:
        """Among pictures that were never judged, a ply's tries end where the next ply is seen."""
        if (following := self._next_arrival(new.stage)) is None:
            return True

        def passes(stage: int) -> bool:
            before = self._stages[stage].before
            earlier = new if before == new.stage else self._standing(before)
            return stands(self._inspector.judge(stage, following, earlier, 1).rows)

        return new.stage + 1 < len(self._stages) and passes(new.stage + 1) and not passes(new.stage)

    def _doubt_rotation(self, new: Try) -> None:
        first = next((own for own in self._tries if stands(own.rows) and own.orientation), None)
        if self._settings.camera.fixes_rotation or not (first and first.orientation):
            return
        if new.orientation and new.orientation != first.orientation:
            doubt = rotation_doubt({first.orientation: first.file, new.orientation: new.file})
            new.rows = [doubt_rotation(row, doubt) for row in new.rows]

    def _standing(self, stage: int | None) -> Try | None:
        return next((own for own in reversed(self._tries) if own.stage == stage), None)

    def _attempt(self, stage: int) -> int:
        return 1 + sum(own.stage == stage for own in self._tries)

    def _write_report(self) -> None:
        if self._report:
            with self._journal.writing(self._report), self._outputs.writing(self._report):
                write_report(self.rows, self._report)


def watch(
    folder: StrPath,
    *,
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
    report: StrPath | None = None,
    overwrite: bool = False,
    tell: Callable[[str], None] = lambda message: None,
) -> Watch:
    """Judge each ply of a lay-up or plan as its picture arrives in a folder.

    After anything but a pass, the next picture is another try at the same ply. Each try is put on
    record in the folder, so the same call carries on where a run was stopped.

    Parameters
    ----------
    folder : path
    layup, plan, before, tolerance, families, method, weights, device, roi, mask, zero, \
    clockwise, frame, frame_size, camera, board, record, encoding
        As in `inspect`.
    accept : dict, optional
        For a ply's number or name, the reason why its last try may stand.
    report : path, optional
        A report that is written again after each picture.
    overwrite : bool
        Let the report replace any file but an input, and judge the folder anew if it was begun
        with other settings or another record.
    tell : callable, optional
        Is given each message for the person at the table, such as which ply comes next.

    Returns
    -------
    Watch
        An iterator of `Row` that waits for each picture, and ends when the last ply is done.

    Examples
    --------
    >>> for row in watch("plies/", layup="[0/±45/90]s", tell=print):  # doctest: +SKIP
    ...     print(row.ply, row.attempt, row.status)
    """
    placed = check_camera(zero, clockwise, frame, frame_size, camera, board)
    common = common_ply(None, DEFAULT_TOLERANCE if tolerance is None else tolerance, roi, mask)
    if not (plies := planned_plies(common, layup, plan, encoding, tolerance is not None)):
        raise ValueError("a watch needs a --layup or a --plan, to know which ply comes next")
    if not Path(folder).is_dir():
        raise ValueError(f"cannot watch {folder}: it is no folder")
    tool, page = (None if path is None else Path(path) for path in (before, report))
    measuring = check_method(method, weights, device, families, plies)
    settings = check_request(
        Settings(*measuring, families, placed, layup), plan, record, plies, tool
    )
    accepted = check_acceptances(accept, plies)
    return Watch(Path(folder), plies, settings, tool, accepted, page, overwrite, tell)
