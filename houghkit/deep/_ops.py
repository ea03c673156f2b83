"""The two operators as torch sees them: dispatch, shapes, gradients and batching.

Operators take plain values only, so a grid travels as its fields, in `Settings`.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._grid import Grid
from . import _plain
from ._devices import BackEnd, back_end
from ._layout import empty


class Settings(NamedTuple):
    """An operator's arguments after the tensor. Of `rho_step` and `n_rho`, one may be None."""

    height: int
    width: int
    n_angles: int
    rho_step: float | None
    n_rho: int | None
    normalize: bool
    channels_last: bool  # of the result


SCHEMA = (
    "(Tensor input, SymInt height, SymInt width, SymInt n_angles, float? rho_step, SymInt? n_rho, "
    "bool normalize, bool channels_last) -> Tensor"
)


@lru_cache(maxsize=64)
def _grid(height: int, width: int, n_angles: int, rho_step: Any, n_rho: int | None) -> Grid:
    if n_rho is not None and n_rho > 1:
        grid = Grid((height, width), n_angles=n_angles, n_rho=n_rho)
        if rho_step in (None, grid.rho_step):
            return grid
    return Grid((height, width), n_angles=n_angles, rho_step=rho_step)


def _allocate(adjoint: bool, tensor: Tensor, *values: Any) -> Tensor:
    """Return the result without its values."""
    height, width, n_angles, rho_step, n_rho, _, channels_last = values
    if not adjoint and n_rho is None:  # int() makes torch.compile specialise on the size
        n_rho = _grid(int(height), int(width), int(n_angles), rho_step, None).n_rho
    plane = (height, width) if adjoint else (n_angles, n_rho)
    return empty(tensor, plane, channels_last)


def _compute(adjoint: bool, tensor: Tensor, *values: Any, run: BackEnd | None = None) -> Tensor:
    grid = _grid(*values[:5])
    due = (grid.n_angles, grid.n_rho) if adjoint else grid.shape
    if tensor.shape[2:] != due:
        raise ValueError(
            f"the grid is for tensors of shape (B, C, {due[0]}, {due[1]}), "
            f"got {tuple(tensor.shape)}"
        )
    if not tensor.numel():
        return _allocate(adjoint, tensor, *values)
    return (run or back_end(tensor.device))(tensor, grid, adjoint, *values[5:])


def _batch(
    function: Callable[..., Tensor], info: Any, axes: Any, tensor: Tensor, *arguments: Any
) -> tuple[Tensor, int]:
    """Fold the axis that `vmap` adds into the batch."""
    stack = tensor.movedim(axes[0], 0)
    return function(stack.flatten(0, 1), *arguments).unflatten(0, stack.shape[:2]), 0


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.values = inputs[1:]


def _gradient(adjoint: bool, ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return OPERATORS[not adjoint](gradient, *ctx.values), *[None] * len(ctx.values)


def _register(name: str, adjoint: bool) -> Any:
    qualified = f"houghkit::{name}"
    # A CUDA graph would go on reading tables that have since left the cache.
    tags = [torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe]
    torch.library.define(qualified, SCHEMA, tags=tags)
    torch.library.impl(qualified, "default", partial(_compute, adjoint))
    torch.library.register_fake(qualified, partial(_allocate, adjoint))
    operator = getattr(torch.ops.houghkit, name).default
    torch.library.register_vmap(qualified, partial(_batch, operator))
    torch.library.register_autograd(qualified, partial(_gradient, adjoint), setup_context=_remember)
    return operator


OPERATORS = _register("deep_hough", False), _register("deep_backproject", True)


class _Direct(torch.autograd.Function):
    """The transform or its adjoint, each the other's gradient, straight on a back end."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, adjoint: bool, settings: Settings) -> Tensor:
        ctx.adjoint, ctx.settings = adjoint, settings
        return _compute(adjoint, tensor, *settings)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return transform(gradient, not ctx.adjoint, ctx.settings), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Tensor:
        return transform(tangent, ctx.adjoint, ctx.settings)


class _Dispatched(_Direct):
    """The same through the operators, and in the form that `torch.func` needs."""

    @staticmethod
    def forward(tensor: Tensor, adjoint: bool, settings: Settings) -> Tensor:  # type: ignore[override]
        return OPERATORS[adjoint](tensor, *settings)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, ctx.adjoint, ctx.settings = inputs

    @staticmethod
    def vmap(*arguments: Any) -> tuple[Tensor, int]:
        return _batch(transform, *arguments)


def _is_plain(tensor: Tensor) -> bool:
    """Tell whether a tensor holds its own values, with nothing tracing or transforming it."""
    return (
        type(tensor) is Tensor
        and not tensor.is_meta
        and torch._C._has_storage(tensor)
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._len_torch_function_stack()
    )


def transform(tensor: Tensor, adjoint: bool, settings: Settings) -> Tensor:
    """Apply the transform or its adjoint to a checked float32 or float64 tensor."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # these record the operator itself
        if torch.onnx.is_in_onnx_export():  # but ONNX has no such operator, and fixes the grid
            sizes = int(settings.height), int(settings.width)
            return _compute(adjoint, tensor, *sizes, *settings[2:], run=_plain.transform)
        return OPERATORS[adjoint](tensor, *settings)
    # The ways through torch's dispatcher and autograd take as long as the transform of a small map.
    if not _is_plain(tensor):
        return _Dispatched.apply(tensor, adjoint, settings)
    if (tensor.requires_grad and torch.is_grad_enabled()) or forward_ad._current_level >= 0:
        return _Direct.apply(tensor, adjoint, settings)
    return _compute(adjoint, tensor, *settings)
