"""The names of the scenes, apart from the code that draws them so that `--help` can list them."""

#: The fibre paper's three data sets, and one with both of its anomalies.
KINDS = ("normal", "longline", "background", "both")
ALL_KINDS = (*KINDS, "wavy", "woven", "ply_on_ply", "glass")
DIRECTIONLESS_KINDS = ("mold", "noise", "blank", "shading", "jpeg", "laser", "edge")
#: In a data set: every directionless kind in turn.
DIRECTIONLESS = "directionless"

WITH_LINES = ("longline", "both")
WITH_MOLD = ("background", "both")
