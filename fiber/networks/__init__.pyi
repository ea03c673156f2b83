from ._config import ANGLE_NAMES as ANGLE_NAMES
from ._config import NAMES as NAMES
from ._config import Config as Config
from ._entry import load_network as load_network
from ._entry import train as train
from ._network import Network as Network
from ._recipe import Recipe as Recipe
