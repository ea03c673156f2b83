from ._estimate import MAX_FAMILIES as MAX_FAMILIES
from ._estimate import METHODS as METHODS
from ._estimate import estimate as estimate
from ._estimate import estimate_families as estimate_families
from ._field.plane import AngleHistogram as AngleHistogram
from ._field.plane import OrientationField as OrientationField
from ._field.plane import orientation_field as orientation_field
from ._orientation import Orientation as Orientation
