"""The public functions and the module."""

import torch
from torch import Tensor, nn

from .._grid import Grid, check_grid
from ._layout import is_channels_last
from ._ops import Settings, transform

N_ANGLES = 180
RHO_STEP = 1.0


def _checked(tensor: Tensor, name: str, axes: str) -> Tensor:
    """Return `tensor` in the dtype that it is summed in."""
    if not isinstance(tensor, Tensor):
        raise ValueError(f"{name} must be a torch.Tensor, got {type(tensor).__name__}")
    if tensor.is_nested or tensor.layout != torch.strided:
        raise ValueError(f"{name} must be a dense tensor, not a sparse or nested one")
    if tensor.dim() != 4:
        raise ValueError(f"{name} must have 4 axes (B, C, {axes}), got shape {tuple(tensor.shape)}")
    if tensor.dtype in (torch.float16, torch.bfloat16):
        return tensor.float()
    if tensor.dtype not in (torch.float32, torch.float64):
        raise ValueError(
            f"{name} must be float32, float64, float16 or bfloat16, got {tensor.dtype}"
        )
    return tensor


def _on_grid(tensor: Tensor, grid: Grid, normalize: bool, adjoint: bool) -> Tensor:
    check_grid(grid)
    fields = *grid.shape, grid.n_angles, grid.rho_step, grid.n_rho
    return transform(tensor, adjoint, Settings(*fields, bool(normalize), is_channels_last(tensor)))


def _on_own_shape(
    x: Tensor, n_angles: int, rho_step: float | None, n_rho: int | None, normalize: bool
) -> Tensor:
    fields = x.shape[2], x.shape[3], n_angles, rho_step, n_rho
    return transform(x, False, Settings(*fields, bool(normalize), is_channels_last(x)))


def deep_hough(x: Tensor, grid: Grid | None = None, *, normalize: bool = False) -> Tensor:
    """Sum feature maps along every line of a grid: the deep Hough transform.

    Each channel is transformed as by `houghkit.hough`, and gradients flow through it.

    Parameters
    ----------
    x : (B, C, H, W) tensor
        On any device, with any strides.
    grid : Grid, optional
        The lines ρ = x cos θ + y sin θ, y pointing down. By default ``Grid((H, W))``: 180 angles,
        and bins one pixel wide.
    normalize : bool
        Divide each sum by its number of pixels (Eq. 6 of the fibre paper). An empty bin gives 0.

    Returns
    -------
    votes : (B, C, Θ, R) tensor
        In the memory format of `x`. float64 if `x` is, and otherwise float32.

    Examples
    --------
    >>> deep_hough(torch.ones(2, 8, 100, 100), Grid((100, 100), rho_step=2**0.5)).shape
    torch.Size([2, 8, 180, 101])
    """
    x = _checked(x, "x", "H, W")
    if grid is None:
        return _on_own_shape(x, N_ANGLES, RHO_STEP, None, normalize)
    return _on_grid(x, grid, normalize, adjoint=False)


def deep_backproject(y: Tensor, grid: Grid, *, normalize: bool = False) -> Tensor:
    """Give each pixel the sum of the bins that it votes for: the exact adjoint of `deep_hough`.

    Parameters
    ----------
    y : (B, C, Θ, R) tensor
        On any device, with any strides.
    grid : Grid
        The grid that `y` lies on.
    normalize : bool
        Divide each bin by its number of pixels first.

    Returns
    -------
    maps : (B, C, H, W) tensor
        In the memory format of `y`. float64 if `y` is, and otherwise float32.

    Examples
    --------
    >>> grid = Grid((24, 40), n_angles=60)
    >>> deep_backproject(torch.ones(1, 1, 60, grid.n_rho), grid).unique()
    tensor([60.])
    """
    return _on_grid(_checked(y, "y", "Θ, R"), grid, normalize, adjoint=True)


class DeepHough(nn.Module):
    """`deep_hough` as a layer without weights, for maps of any height and width.

    Parameters
    ----------
    n_angles, rho_step, n_rho
        As for `houghkit.Grid`. With `n_rho` the result has one shape whatever the map's.
    normalize : bool
        As for `deep_hough`.

    Examples
    --------
    >>> DeepHough(n_angles=100, n_rho=100)(torch.ones(1, 4, 50, 80)).shape
    torch.Size([1, 4, 100, 100])
    """

    def __init__(
        self,
        *,
        n_angles: int = N_ANGLES,
        rho_step: float = RHO_STEP,
        n_rho: int | None = None,
        normalize: bool = False,
    ) -> None:
        super().__init__()
        checked = Grid((1, 1), n_angles=n_angles, rho_step=rho_step, n_rho=n_rho)
        self.n_angles = checked.n_angles
        self.rho_step = float(rho_step)
        self.n_rho = None if n_rho is None else checked.n_rho
        self.normalize = normalize

    def grid(self, shape: tuple[int, int]) -> Grid:
        """Return the grid that this layer uses for maps of `shape`, (H, W)."""
        return Grid(shape, n_angles=self.n_angles, rho_step=self.rho_step, n_rho=self.n_rho)

    def forward(self, x: Tensor) -> Tensor:
        """Transform (B, C, H, W) maps into (B, C, Θ, R) votes."""
        rho_step = self.rho_step if self.n_rho is None else None
        x = _checked(x, "x", "H, W")
        return _on_own_shape(x, self.n_angles, rho_step, self.n_rho, self.normalize)

    def extra_repr(self) -> str:
        bins = f"rho_step={self.rho_step:g}" if self.n_rho is None else f"n_rho={self.n_rho}"
        return f"n_angles={self.n_angles}, {bins}, normalize={self.normalize}"
