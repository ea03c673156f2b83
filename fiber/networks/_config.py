"""Which network, and how large: all that it takes to rebuild one. No torch here."""

import math
from dataclasses import dataclass

from houghkit._support.checks import check_choice, check_range

ANGLE_NAMES = ("dhn", "norm_dhn", "att_dhn", "attnorm_dhn")
NAMES = (*ANGLE_NAMES, "unet")
WIDTHS = {"compact": 16, "paper": 64}  # each layout's usual width
MAX_WIDTH = 256
TILE = 200  # the side of the pictures that a network sees
N_ANGLES = 180


@dataclass(frozen=True)
class Config:
    """The architecture of a network.

    Attributes
    ----------
    name : str
        One of `NAMES`.
    layout : {"compact", "paper"}
        "paper" has the layers of the paper's Tables 1 to 3. "compact" puts one strided
        convolution in place of the layers at full resolution, and is thinner throughout.
    width : int
        Channels of the first layer. The paper has 64.
    rho_step : float
        Δρ of the Hough layer, in pixels of the 100 × 100 feature map.
    """

    name: str = "attnorm_dhn"
    layout: str = "compact"
    width: int = WIDTHS["compact"]
    rho_step: float = math.sqrt(2)

    def __post_init__(self) -> None:
        check_choice("network", self.name, NAMES)
        check_choice("layout", self.layout, WIDTHS)
        # As plain numbers, which JSON can store.
        vars(self)["width"] = check_range("width", self.width, 2, MAX_WIDTH)
        vars(self)["rho_step"] = check_range("rho_step", self.rho_step, 0.25, 50.0)

    @property
    def measures(self) -> bool:
        """Whether the network gives an angle."""
        return self.name in ANGLE_NAMES

    @property
    def attends(self) -> bool:
        """Whether attention weighs the features before they vote."""
        return self.name in ("att_dhn", "attnorm_dhn")

    @property
    def normalizes(self) -> bool:
        """Whether votes are divided by the lengths of their lines."""
        return self.name in ("norm_dhn", "attnorm_dhn")

    @property
    def segments(self) -> bool:
        """Whether the network gives a mask."""
        return self.attends or not self.measures
