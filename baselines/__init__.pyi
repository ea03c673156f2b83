from ._estimate import METHODS as METHODS
from ._estimate import estimate as estimate
from ._estimate import estimate_families as estimate_families
from ._field import AngleHistogram as AngleHistogram
from ._field import OrientationField as OrientationField
from ._field import orientation_field as orientation_field
from ._orientation import Orientation as Orientation
