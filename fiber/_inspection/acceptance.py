"""A person's word that a ply may stand though it did not pass."""

import getpass
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from .._plans.plan import Ply
from .row import Acceptance, Row

Reasons = Mapping[int | str, str] | Mapping[int, str] | Mapping[str, str]


def check_acceptances(accept: Reasons | None, plies: Sequence[Ply]) -> dict[int, Acceptance]:
    """The acceptances, as of now, by ply number. A plan's own name for a ply comes first."""
    accepted = {}
    for typed, reason in (accept or {}).items():
        key = str(typed).strip().casefold()
        numbers = {ply.number for ply in plies if key and ply.name.casefold() == key}
        if not numbers and key.isdecimal():
            numbers = {ply.number for ply in plies if ply.number == int(key)}
        if len(numbers) != 1 or (number := numbers.pop()) is None:
            raise ValueError(f"cannot accept ply {typed}: no one ply has that name or number")
        if not isinstance(reason, str) or not reason.strip():
            raise ValueError(f"give the reason for accepting ply {typed}, as in {typed}=REASON")
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        accepted[number] = Acceptance(reason=reason.strip(), user=_user(), time=now, checksum="")
    return accepted


def with_acceptance(row: Row, accepted: Mapping[int, Acceptance]) -> Row:
    """Mark a row whose ply is accepted, unless it needs no acceptance or has no picture."""
    if row.ply not in accepted or stands([row]) or not row.checksum:
        return row
    assert row.ply is not None
    return replace(row, accepted=accepted[row.ply] | {"checksum": row.checksum})


def stands(rows: Iterable[Row]) -> bool:
    """Say if each row has passed or is accepted."""
    return all(row.accepted or row.status in ("pass", "ok") for row in rows)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # as in a container that knows no names
        return "unknown"
