from ._directionless import make_directionless as make_directionless
from ._kinds import ALL_KINDS as ALL_KINDS
from ._kinds import DIRECTIONLESS_KINDS as DIRECTIONLESS_KINDS
from ._kinds import KINDS as KINDS
from ._scene import Scene as Scene
from ._scene import make_scene as make_scene
from ._scene import render_scene as render_scene
