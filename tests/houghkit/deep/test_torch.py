"""The op as a citizen of torch."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

from houghkit import Grid
from houghkit.deep import DeepHough, deep_backproject, deep_hough
from tests.houghkit.deep import reference
from tests.houghkit.deep.reference import FORMATS, assert_near, plane, whole_numbers

GRID = Grid((5, 6), n_angles=4)


@pytest.fixture(params=[deep_hough, deep_backproject])
def case(request, device):
    """Either function, normalized and on `GRID`, and an input for it."""
    size = GRID.shape if request.param is deep_hough else plane(GRID)
    x = whole_numbers(2, 3, *size, dtype=torch.float64).to(device)
    return lambda x: request.param(x, GRID, normalize=True), x


def gradient(function, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(function(x).square().sum(), x)[0]


def test_gradients_of_first_and_second_order(case):
    function, x = case
    x = x[:1, :2].requires_grad_()
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, x, check_fwd_over_rev=True)


def test_strided_gradients(device):
    x = whole_numbers(2, 3, 16, 16).to(device).requires_grad_()
    votes, grid = deep_hough(x), Grid((16, 16))
    weights = whole_numbers(grid.n_rho, 180, 3, 2).to(device)
    (permuted,) = torch.autograd.grad(votes.permute(3, 2, 1, 0), x, weights, retain_graph=True)
    assert_near(permuted, reference.backproject(weights.permute(3, 2, 1, 0), grid), 0)
    (expanded,) = torch.autograd.grad(votes.sum(), x)
    assert expanded.unique().tolist() == [180]


@pytest.mark.parametrize("layout", FORMATS, ids=str)
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[..., :24, :40],
        lambda x: x[1:, 1:5, ::2, ::2],
        lambda x: x[:, ::2, 3:27, 5:45],
    ],
)
def test_slices_keep_their_memory_format(device, layout, view):
    x = view(whole_numbers(2, 6, 48, 80, layout=layout).to(device)).requires_grad_()
    before = x.clone()
    votes = deep_hough(x)
    assert_near(votes, reference.hough(x, Grid((24, 40))), 0)
    assert votes.is_contiguous(memory_format=layout)
    assert torch.autograd.grad(votes.sum(), x)[0].is_contiguous(memory_format=layout)
    assert torch.equal(x, before)


@pytest.mark.parametrize(
    "view", [lambda x: x.mT, lambda x: x.transpose(0, 1), lambda x: x[:, :1].expand(2, 5, 6, 6)]
)
def test_other_strides(device, view):
    x = view(whole_numbers(2, 3, 6, 6).to(device))
    assert torch.equal(deep_hough(x), deep_hough(x.contiguous()))


@pytest.mark.parametrize("layout", FORMATS, ids=str)
def test_the_result_may_be_changed_in_place(case, layout):
    function, x = case
    x = x.contiguous(memory_format=layout)
    expected = gradient(lambda x: function(x).relu(), x)
    assert torch.equal(gradient(lambda x: function(x).relu_(), x), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_gives_float32(case, dtype):
    function, x = case
    for enabled in False, True:
        with torch.autocast(x.device.type, dtype, enabled=enabled):
            result = function(x.to(dtype))
        assert result.dtype == torch.float32
        assert torch.equal(result, function(x.float()))
    assert gradient(function, x.to(dtype)).dtype == dtype


@pytest.mark.parametrize("batch", [(0, 3), (2, 0)])
def test_an_empty_batch_gives_an_empty_result(case, batch):
    function, x = case
    empty = x.new_empty(*batch, *x.shape[2:])
    assert function(empty).shape == (*batch, *function(x).shape[2:])
    assert gradient(function, empty).shape == empty.shape


def test_inference_mode_and_then_training(device):
    layer = DeepHough(n_angles=11, normalize=True)  # its tables are first built in that mode
    x = whole_numbers(1, 2, 24, 40).to(device)
    with torch.inference_mode():
        votes = layer(x)
    expected = reference.backproject(2 * votes, layer.grid((24, 40)), True)
    assert_near(gradient(layer, x), expected, 1e-5)


def test_meta_tensors_get_a_shape():
    assert deep_hough(torch.empty(2, 3, 100, 100, device="meta")).shape == (2, 3, 180, 143)


def test_function_transforms(case):
    function, x = case
    stack = torch.stack([x, 2 * x, -x], dim=2)
    looped = torch.stack([function(each) for each in stack.unbind(2)])
    assert torch.equal(torch.func.vmap(function, in_dims=2)(stack), looped)
    per_sample = torch.func.vmap(torch.func.grad(lambda x: function(x[None]).square().sum()))
    assert torch.equal(per_sample(x), gradient(function, x))
    one = x[:1, :1]
    torch.testing.assert_close(torch.func.jacfwd(function)(one), torch.func.jacrev(function)(one))
    jacobian = torch.func.jacrev(function)(one).view(-1, one.numel())
    hessian = torch.func.hessian(lambda x: function(x).square().sum())(one)
    torch.testing.assert_close(hessian.view(one.numel(), -1), 2 * jacobian.T @ jacobian)


@pytest.mark.parametrize("layout", FORMATS, ids=str)
def test_the_operators_pass_opcheck(device, layout):
    operators = torch.ops.houghkit.deep_hough, torch.ops.houghkit.deep_backproject
    for operator, size in zip(operators, [GRID.shape, plane(GRID)], strict=True):
        x = whole_numbers(2, 3, *size, layout=layout).to(device).requires_grad_()
        settings = 5, 6, 4, 1.0, GRID.n_rho, True, layout == torch.channels_last
        results = torch.library.opcheck(operator.default, (x, *settings))
        assert set(results.values()) == {"SUCCESS"}


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def test_functions_compile_whole(case):
    function, x = case
    assert torch.equal(gradient(compiled(function), x), gradient(function, x))


@pytest.mark.parametrize("layer", [DeepHough(), DeepHough(n_rho=12), deep_hough])
def test_compiled_layers_follow_the_size(device, layer):
    fast = compiled(layer)
    for size, layout in ((6, 7), FORMATS[0]), ((9, 5), FORMATS[0]), ((8, 8), FORMATS[1]):
        x = whole_numbers(2, 3, *size, layout=layout).to(device)
        assert torch.equal(gradient(fast, x), gradient(layer, x))


def test_an_exported_layer_has_gradients(device):
    layer, x = DeepHough(n_angles=6), whole_numbers(2, 3, 5, 6).to(device)
    assert torch.equal(gradient(torch.export.export(layer, (x,)).module(), x), gradient(layer, x))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("trace", [torch.jit.trace, lambda function, x: make_fx(function)(x)])
def test_tracers_record_the_operator_and_not_its_result(case, trace):
    function, x = case
    assert torch.equal(trace(function, x)(x + 1), function(x + 1))


def test_parameters_and_checkpoints(case):
    function, x = case
    assert torch.equal(function(nn.Parameter(x)), function(x))
    recomputed = gradient(lambda x: checkpoint(function, x, use_reentrant=False), x)
    assert torch.equal(recomputed, gradient(function, x))


def test_a_used_layer_copies_and_pickles_without_tables():
    layer, x = DeepHough(n_angles=30, n_rho=25, normalize=True), whole_numbers(1, 2, 24, 40)
    votes = layer(x)
    assert torch.equal(votes, deep_hough(x, layer.grid((24, 40)), normalize=True))
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert torch.equal(twin(x), votes)
    assert len(pickle.dumps(layer)) < 1000
    assert not nn.Sequential(layer).state_dict()
    assert repr(layer) == "DeepHough(n_angles=30, n_rho=25, normalize=True)"


def test_the_current_stream_is_used_without_waiting(gpu):
    x = whole_numbers(2, 3, 40, 40).to(gpu)
    expected = gradient(deep_hough, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        late = torch.zeros_like(x)
        gradient(deep_hough, late)  # fills this stream's memory pool
        torch.cuda._sleep(10**9)
        result = gradient(deep_hough, late.copy_(x))
        assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    assert torch.equal(result, expected)


def test_every_gpu_and_many_lanes(gpu):
    x, grid = whole_numbers(3, 50, 20, 30), Grid((20, 30))
    for index in range(torch.cuda.device_count()):
        assert torch.equal(deep_hough(x.cuda(index)).cpu(), deep_hough(x))
        y = whole_numbers(3, 50, *plane(grid))
        assert torch.equal(deep_backproject(y.cuda(index), grid).cpu(), deep_backproject(y, grid))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: deep_hough(x[0]), r"4 axes \(B, C, H, W\), got shape \(1, 5, 6\)"),
        (lambda x: deep_hough(x.numpy()), "must be a torch.Tensor, got ndarray"),
        (lambda x: deep_hough(x.long()), "got torch.int64"),
        (lambda x: deep_hough(x.cfloat()), "got torch.complex64"),
        (lambda x: deep_hough(x.to_sparse()), "dense"),
        (lambda x: deep_hough(x[:, :, :0]), "positive"),
        (lambda x: deep_hough(x, (5, 6)), "must be a houghkit.Grid"),
        (lambda x: deep_hough(x.mT, GRID), r"\(B, C, 5, 6\), got \(1, 1, 6, 5\)"),
        (lambda x: deep_backproject(x, GRID), r"\(B, C, 4, 9\), got \(1, 1, 5, 6\)"),
        (lambda x: deep_backproject(x, None), "must be a houghkit.Grid"),
        (lambda x: DeepHough(n_angles=0), "n_angles"),
        (lambda x: DeepHough(rho_step=-1), "rho_step"),
        (lambda x: DeepHough(rho_step=2, n_rho=9), "not both"),
        (lambda x: DeepHough(rho_step=1e-6)(x), "over the limit"),
        (lambda x: DeepHough(n_rho=9)(x[:, :, :0]), "positive"),
        (lambda x: DeepHough()(x[..., :1].expand(1, 1, 5, 10**9)), "limit"),
        (lambda x: torch.ops.houghkit.deep_hough(x, 50, 60, 4, 1.0, None, False, False), "shape"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(torch.ones(1, 1, 5, 6))
