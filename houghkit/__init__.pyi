from . import angles as angles
from . import skimage as skimage
from ._grid import Grid as Grid
from ._lines import Lines as Lines
from ._lines import find_lines as find_lines
from ._masks import read_mask as read_mask
from ._read import read_image as read_image
from ._read import read_orientation as read_orientation
from ._read import read_picture as read_picture
from ._read.picture import Picture as Picture
from ._segments import Segments as Segments
from ._segments import find_segments as find_segments
from ._stack import Stack as Stack
from ._stack import read_stack as read_stack
from ._stack.data import StackData as StackData
from ._support.threads import get_num_threads as get_num_threads
from ._support.threads import set_num_threads as set_num_threads
from ._transform import backproject as backproject
from ._transform import hough as hough

__version__: str
