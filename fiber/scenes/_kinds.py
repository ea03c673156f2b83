"""The names of the scenes, apart from the code that draws them so that `--help` can list them."""

#: The fibre paper's three data sets, and one with both of its anomalies.
KINDS = ("normal", "longline", "background", "both")
ALL_KINDS = (*KINDS, "wavy", "woven", "ply_on_ply", "glass")
DIRECTIONLESS_KINDS = ("mold", "noise", "blank", "shading", "jpeg", "laser", "edge")
#: In a data set: every directionless kind in turn.
DIRECTIONLESS = "directionless"

WITH_LINES = ("longline", "both")
WITH_MOLD = ("background", "both")


def check_kind(kind: str, known: tuple[str, ...]) -> None:
    """Raise ValueError unless `kind` is among `known`."""
    if kind not in known:
        raise ValueError(f"unknown kind of scene {kind!r}; choose from {', '.join(known)}")
