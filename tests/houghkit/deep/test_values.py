"""The numbers, on every device."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import houghkit
from houghkit import Grid
from houghkit.deep import DeepHough, _cpu, _tables, deep_backproject, deep_hough
from tests.houghkit.deep import reference
from tests.houghkit.deep.reference import FORMATS, assert_near, plane, whole_numbers
from tests.houghkit.naive_hough import grids as stepped_grids
from tests.houghkit.naive_hough import shapes

grids = stepped_grids | st.builds(Grid, shapes, n_angles=st.just(9), n_rho=st.integers(2, 60))
# Blocks of each width, partly filled, whole or several; channels that do and do not come in fours.
batches = st.sampled_from([(1, 1), (2, 3), (3, 4), (1, 16), (2, 9), (3, 10)])
layouts = st.sampled_from(FORMATS)
dtypes = st.sampled_from([torch.float32, torch.float64])
seeds = st.integers(0, 2**32)
odd_sides = st.integers(0, 20).map(lambda n: 2 * n + 1)


@given(grids, batches, layouts, dtypes)
def test_votes_are_the_references(device, grid, batch, layout, dtype):
    x = whole_numbers(*batch, *grid.shape, dtype=dtype, layout=layout).to(device)
    votes = deep_hough(x, grid)
    assert votes.dtype == dtype
    assert_near(votes, reference.hough(x, grid), 0)
    normalized = deep_hough(x, grid, normalize=True)
    assert_near(normalized, reference.hough(x, grid, True), torch.finfo(dtype).eps)


@given(grids, batches, layouts, dtypes)
def test_backprojection_is_the_references(device, grid, batch, layout, dtype):
    y = whole_numbers(*batch, *plane(grid), dtype=dtype, layout=layout).to(device)
    assert_near(deep_backproject(y, grid), reference.backproject(y, grid), 0)
    normalized = deep_backproject(y, grid, normalize=True)
    assert_near(normalized, reference.backproject(y, grid, True), 80 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(131, 250), (1, 700), (700, 2)])
@pytest.mark.parametrize("slab_votes", [_tables.SLAB_VOTES, 30_000])
def test_maps_of_many_tiles_strips_and_slabs(device, shape, slab_votes, monkeypatch):
    monkeypatch.setattr(_tables, "SLAB_VOTES", slab_votes)
    monkeypatch.setattr(_cpu, "_plan", _cpu._plan.__wrapped__)  # a plan remembers its slabs
    grid = Grid(shape, n_angles=12)
    for layout in FORMATS:
        x = whole_numbers(2, 2, *shape, layout=layout).to(device)
        y = whole_numbers(2, 2, *plane(grid), layout=layout).to(device)
        assert_near(deep_hough(x, grid), reference.hough(x, grid), 0)
        assert_near(deep_backproject(y, grid), reference.backproject(y, grid), 0)


@pytest.mark.parametrize("layout", FORMATS, ids=str)
def test_a_result_on_huge_pages_is_like_any_other(layout, monkeypatch):
    x = whole_numbers(2, 3, 5, 6, layout=layout).requires_grad_()
    expected = deep_hough(x)
    monkeypatch.setattr(_cpu, "HUGE", 0)
    votes = deep_hough(x).mul_(1)
    assert torch.equal(votes, expected) and votes.stride() == expected.stride()


def test_a_repeated_channel_is_not_taken_for_adjacent_ones():
    x = whole_numbers(2, 2, 1, 7, layout=torch.channels_last)  # lanes start at 0, 1, 14, 15 … 15
    grid = Grid((1, 7), n_angles=1)
    assert_near(deep_hough(x, grid), reference.hough(x, grid), 0)


def test_more_angles_than_a_fan_holds(device):
    grid = Grid((9, 14), n_angles=701)
    x, y = whole_numbers(1, 2, 9, 14).to(device), whole_numbers(1, 2, *plane(grid)).to(device)
    assert_near(deep_hough(x, grid), reference.hough(x, grid), 0)
    assert_near(deep_backproject(y, grid), reference.backproject(y, grid), 0)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_core_agrees_on_a_grid_with_ties(device, normalize):
    grid = Grid((100, 100), rho_step=2**0.5)
    x = whole_numbers(1, 1, 100, 100, dtype=torch.float64)
    votes = deep_hough(x.to(device), grid, normalize=normalize)
    expected = houghkit.hough(x[0, 0].numpy(), grid, normalize=normalize)
    assert_near(votes[0, 0], torch.from_numpy(expected), 1e-15)


@given(grids, seeds)
def test_linearity(device, grid, seed):
    a, b = whole_numbers(2, 1, 2, *grid.shape, seed=seed).to(device)
    expected = 3 * deep_hough(a, grid) - 2 * deep_hough(b, grid)
    assert torch.equal(deep_hough(3 * a - 2 * b, grid), expected)


@given(grids, seeds, st.booleans())
def test_adjointness(device, grid, seed, normalize):
    x = whole_numbers(1, 2, *grid.shape, dtype=torch.float64, seed=seed).abs().to(device)
    y = whole_numbers(1, 2, *plane(grid), dtype=torch.float64, seed=seed).abs().to(device)
    torch.testing.assert_close(
        (deep_hough(x, grid, normalize=normalize) * y).sum(),
        (x * deep_backproject(y, grid, normalize=normalize)).sum(),
        rtol=1e-12,
        atol=0,
    )


def test_whole_matrices_are_transposes(device):
    grid = Grid((3, 6), n_angles=5, rho_step=0.8)
    forward = deep_hough(torch.eye(18, device=device).view(1, 18, 3, 6), grid)
    units = torch.eye(5 * grid.n_rho, device=device).view(1, -1, *plane(grid))
    assert torch.equal(forward[0].flatten(1).T, deep_backproject(units, grid)[0].flatten(1))


@given(grids)
def test_a_constant_normalizes_to_itself(device, grid):
    votes = deep_hough(torch.full((1, 1, *grid.shape), 2.5, device=device), grid, normalize=True)
    assert torch.equal(votes[0, 0].cpu(), 2.5 * torch.tensor(grid.lengths > 0))


@given(odd_sides, odd_sides, seeds)
def test_flips_and_quarter_turns_permute_the_votes(device, height, width, seed):
    layer, k = DeepHough(n_angles=14), torch.arange(14)  # 14 angles have no ties
    x = whole_numbers(1, 2, height, width, seed=seed).to(device)
    full_turn = torch.cat([layer(x), layer(x).flip(3)], dim=2)
    assert torch.equal(layer(x.flip(2)), full_turn[:, :, -k])
    assert torch.equal(layer(x.flip(3)), full_turn[:, :, 14 - k])
    assert torch.equal(layer(x.rot90(1, (2, 3))), full_turn[:, :, k + 7])


@pytest.mark.parametrize("layer", [DeepHough(), DeepHough(n_rho=20), DeepHough(n_rho=21)], ids=str)
def test_corner_votes_are_not_dropped(device, layer):
    x = torch.zeros(1, 1, 30, 70, device=device)
    x[..., ::29, ::69] = 1
    assert layer(x).sum(3).unique().tolist() == [4]


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    ("shape", "step"),
    [((100, 100), 2**0.5), ((120, 120), 1), ((160, 240), 1), ((4, 480), 1), ((70, 90), 0.25)],
)
def test_float32_is_accurate_on_positive_input(device, shape, step, normalize):
    grid = Grid(shape, rho_step=step)
    for transform, size in (deep_hough, shape), (deep_backproject, plane(grid)):
        noise = torch.rand(1, 4, *size, generator=torch.Generator().manual_seed(0)).to(device)
        for x in noise, 1000 + noise, 0.1 + 0 * noise, 1.1 + 0 * noise:
            exact = transform(x.double(), grid, normalize=normalize).cpu()
            assert_near(transform(x, grid, normalize=normalize), exact, 1e-5)


def test_lines_that_meet_only_zeros_get_exactly_zero(device):
    x = torch.zeros(1, 1, 60, 60, device=device)
    x[..., 10:20, 5:25] = 0.1
    votes = deep_hough(x).cpu()
    assert torch.equal(votes.sign().double(), reference.hough(x, Grid((60, 60))).sign())


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("layout", FORMATS, ids=str)
@pytest.mark.parametrize("channel", [(0, 3), (1, 8)])
def test_a_nan_shows_in_its_own_channel_only(device, bad, layout, channel):
    grid = Grid((20, 31))
    for transform, size in (deep_hough, grid.shape), (deep_backproject, plane(grid)):
        x = whole_numbers(2, 9, *size, layout=layout).to(device)
        clean = transform(x, grid)
        x[*channel, 7, 18] = bad
        spoilt = transform(x, grid)
        assert not spoilt[channel].isfinite().all()
        spoilt[channel] = clean[channel]
        assert torch.equal(spoilt, clean)


def test_a_channel_has_the_same_bits_in_any_batch(device):
    grid = Grid((33, 47))
    for transform, size in (deep_hough, grid.shape), (deep_backproject, plane(grid)):
        x = whole_numbers(3, 7, *size).to(device) / 7
        assert torch.equal(transform(x, grid)[2:, 4:5], transform(x[2:, 4:5], grid))
