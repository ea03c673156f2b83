from ._evaluate import evaluate as evaluate
from ._layup import parse_layup as parse_layup
from ._ply import find_ply as find_ply
from .networks import load_network as load_network
from .scenes import make_scene as make_scene
