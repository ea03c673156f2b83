"""Counts, weights and shares by grade, for each picture and for the lot."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ._grade import Graded
from ._tubers.measure import Tuber
from ._tubers.scale import grade_names

LOT = "lot"

Row = dict[str, Any]


class Sample(NamedTuple):
    """What the summary needs of one picture; a whole lot's masks would not fit in memory."""

    name: str
    tubers: list[Tuber]
    status: str
    message: str | None
    mm_per_pixel: float | None = None


def summarize(pictures: Mapping[str, Graded] | Iterable[tuple[str, Graded]]) -> list[Row]:
    """Sum up graded pictures.

    Parameters
    ----------
    pictures : mapping, or iterable of pairs, of a name and what `grade` returned
        A generator keeps memory flat.

    Returns
    -------
    list of dict
        For each `file` and then for "lot": a row for each `grade`, for "all" of them, and for the
        "doubtful" objects, which count in no other row. It has the number of `tubers`, their
        `weight` in grams, their `share` and `weight_share` of "all", their `green` and `dark`
        shares of skin, how many are `cut`, and a `message`. What is unknown is None.

    Examples
    --------
    >>> from potato import grade, make_scene
    >>> rows = summarize({"a": grade(make_scene(count=3)[0])})
    >>> [(row["file"], row["grade"], row["tubers"]) for row in rows]
    [('a', 'all', 3), ('a', 'doubtful', 0), ('lot', 'all', 3), ('lot', 'doubtful', 0)]
    """
    samples, kinds = [], set()
    for name, graded in pictures.items() if isinstance(pictures, Mapping) else pictures:
        samples.append(Sample(str(name), graded.tubers, graded.status, graded.message))
        kinds.add(graded.grades)
    if len(kinds) > 1 or len({tuber.unit for each in samples for tuber in each.tubers}) > 1:
        raise ValueError("the pictures of a lot must have the same grades, and all or none a scale")
    return summary_rows(samples, kinds.pop() if kinds else ())


def summary_rows(samples: list[Sample], grades: tuple[float, ...]) -> list[Row]:
    """Return the rows of `summarize`."""
    refused = sum(sample.status == "error" for sample in samples)
    message = f"{refused} of {len(samples)} pictures had an error and are not counted"
    tubers = [tuber for sample in samples for tuber in sample.tubers]
    lot = Sample(LOT, tubers, "ok", message if refused else None)
    return [row for sample in [*samples, lot] for row in _rows(sample, grades)]


def _rows(sample: Sample, grades: tuple[float, ...]) -> Iterator[Row]:
    sure = [tuber for tuber in sample.tubers if tuber.status == "ok"]
    groups = {
        name: [tuber for tuber in sure if tuber.grade == name] for name in grade_names(grades)
    }
    groups |= {"all": sure, "doubtful": [t for t in sample.tubers if t.status != "ok"]}
    total = sum(tuber.weight for tuber in sure)
    is_weighed = any(tuber.unit == "mm" for tuber in sample.tubers[:1])
    for name, group in groups.items():
        weight, area = math.fsum(t.weight for t in group), math.fsum(t.area for t in group)
        is_share = bool(sure) and name != "doubtful"
        numbers = {
            "tubers": len(group),
            "weight": weight if is_weighed else None,
            "share": len(group) / len(sure) if is_share else None,
            "weight_share": weight / total if is_share and is_weighed else None,
            "green": sum(t.green * t.area for t in group) / area if group else None,
            "dark": sum(t.dark * t.area for t in group) / area if group else None,
            "cut": sum(tuber.cut for tuber in group),
        }
        row = {"file": sample.name, "grade": name}
        if sample.status != "error":
            yield row | numbers | {"message": sample.message if name == "all" else None}
        elif name == "all":
            yield row | dict.fromkeys(numbers) | {"message": sample.message}
