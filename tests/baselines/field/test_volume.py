import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import houghkit
from baselines import volume_blocks, volume_field
from baselines._field.axis import plan_axes
from examples.benchmarks._drawn_fibres import degrees_between, rods

RNG = np.random.default_rng
SIGMAS = st.sampled_from([0.3, 1.5, 2.0, 4.0, 7.0])
SPACINGS = st.sampled_from([(1, 1, 1), (2.5, 1, 1), (1, 1.2, 3)])
SHAPES = st.tuples(st.integers(3, 24), st.integers(3, 50), st.sampled_from([3, 6, 7, 18, 31]))


def whole(half, sign=1):
    return np.r_[sign * half[:0:-1], half].astype(float)


def window_matrix(axis):
    """From each voxel to the nodes, among the nodes, and back, as one matrix."""
    voxels, nodes = np.arange(axis.length), np.arange((axis.length - 1) // axis.step + 2)
    tents = np.maximum(1 - abs(voxels[:, None] / axis.step - nodes), 0)
    blur = np.r_[axis.window, np.zeros(len(nodes))][abs(nodes[:, None] - nodes)]
    return tents @ blur @ tents.T / axis.step


def naive_tensors(volume, sigma, mask, spacing):
    axes = plan_axes(volume.shape, sigma, np.array(spacing, float))
    valid = ndimage.minimum_filter(mask, [2 * len(a.smooth) - 1 for a in axes], mode="constant")
    slopes = []
    for along in range(3):
        slope = volume
        for index, axis in enumerate(axes):
            taps = whole(axis.difference, -1) if index == along else whole(axis.smooth)
            slope = ndimage.correlate1d(slope, taps, index)
        slopes.append(slope * valid)
    matrices = list(map(window_matrix, axes))
    products = np.einsum("i...,j...->...ij", slopes, slopes)
    sums, weight = (
        np.einsum("az,by,cx,zyx...->abc...", *matrices, values, optimize=True)
        for values in (products, valid * 1.0)
    )
    return sums / np.where(weight, weight, 1)[..., None, None]


def assert_is_the_reference(volume, sigma, mask, spacing):
    field = volume_field(volume, sigma, mask=mask, spacing=spacing)
    tensors = naive_tensors(volume, sigma, mask, spacing)
    values, vectors = np.linalg.eigh(tensors)
    trace = values.sum(axis=-1)
    lit = mask & (trace > 0)
    assert_array_equal(np.isfinite(field.direction).all(axis=-1), lit)
    assert not field.coherence[~lit].any() and not field.weight[~lit].any()
    (least, middle, _), trace = values[lit].T, trace[lit]
    coherence = (middle - least) / np.maximum(middle + least, 0.02 * trace)
    assert_allclose(field.coherence[lit], coherence, atol=0.05)
    clear = middle - least > 0.02 * trace
    assert_allclose(field.weight[lit][clear], ((middle - least) * coherence**2)[clear], rtol=0.02)
    assert (degrees_between(field.direction, vectors[..., 0])[lit][clear] < 0.02).all()
    assert_allclose(np.linalg.norm(field.direction[lit], axis=-1), 1, atol=1e-5)


@given(SHAPES, SIGMAS, SPACINGS, st.booleans())
def test_the_field_is_the_references(shape, sigma, spacing, masked):
    mask = RNG(1).random(shape) > 0.001 * masked
    assert_is_the_reference(50 * RNG(0).random(shape), sigma, mask, spacing)


def test_tiles_leave_no_seams():
    for shape in (140, 9, 9), (9, 9, 600):
        assert_is_the_reference(RNG(0).random(shape), 4.0, np.ones(shape, bool), (1, 1, 1))


@pytest.mark.parametrize("sigma", [1.0, 2.0, 4.0, 9.0])
def test_the_window_is_a_gaussian_of_sigma(sigma):
    axis = plan_axes((101,) * 3, sigma, np.ones(3))[0]
    gaussian = np.exp(-((np.arange(101) - 50) ** 2) / 2 / sigma**2) / sigma / (2 * np.pi) ** 0.5
    windows = [np.roll(window_matrix(axis)[50 + shift], -shift) for shift in range(axis.step)]
    assert_allclose(np.mean(windows, axis=0), gaussian, atol=0.03 * gaussian.max())


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
@pytest.mark.parametrize("direction", [(1, 0, 0), (1, 0.1, 0), (0.1, 0.4, -1), (1, 1, 1)])
def test_rods_give_their_direction_up_to_the_border(direction, spacing):
    volume = rods(RNG(0), (36 // spacing[0], 36, 36), direction, spacing)
    errors = degrees_between(volume_field(volume, spacing=spacing).direction, direction)
    assert np.quantile(errors, 0.95) < 1  # NaN anywhere would fail


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
@pytest.mark.parametrize("direction", [(1, 0.15, 0), (1, 0.7, 0.7), (0.3, 1, 0.2)])
@pytest.mark.parametrize("spoil", [lambda v: v > 0.5, lambda v: v + RNG(1).normal(0, 0.2, v.shape)])
def test_neither_noise_nor_a_threshold_pulls_toward_an_axis(spoil, direction, spacing):
    volume = spoil(rods(RNG(0), (48 // spacing[0], 48, 48), direction, spacing))
    main = np.linalg.eigh(volume_field(volume, spacing=spacing).tensor())[1][:, -1]
    assert degrees_between(main, direction) < 1


def test_the_tensor_counts_fibres_and_not_the_noise_between_them():
    volume = RNG(0).normal(0, 0.1, (96, 40, 40))
    section = rods(RNG(1), (24, 40, 3), (0, 0, 1))[..., 0]
    volume[4:28] += section[:, :, None]
    volume[68:92] += section[::-1, None, :]
    field = volume_field(volume)
    assert_allclose(field.tensor(), np.diag([0, 0.5, 0.5]), atol=0.02)
    upper = np.indices(volume.shape)[0] < 48
    assert_allclose(field.tensor(mask=upper), np.diag([0, 0, 1]), atol=0.01)
    assert np.median(field.coherence[46:50]) < 0.25 < 0.9 < np.median(field.coherence[10:20])


@pytest.mark.parametrize("axis", range(3))
def test_moments_are_the_layers_weighted_outer_products(axis):
    field = volume_field(RNG(0).random((9, 20, 13)), 1.5)
    outer = np.einsum("...,...i,...j->...ij", field.weight, *[field.direction] * 2, dtype=float)
    expected = outer.sum(axis=tuple({0, 1, 2} - {axis}))
    assert_allclose(field.moments(axis), expected, atol=1e-6 * expected.max())


def test_sheets_have_no_coherence_and_flat_parts_no_direction():
    normal = np.array([0.6, 0.48, 0.64])
    for across in normal, np.array([0, 1, 0]):
        field = volume_field(np.cos(np.moveaxis(np.indices((20, 20, 20)), 0, -1) @ across))
        assert field.coherence.max() < 0.1 and abs(field.direction @ across).max() < 0.02
    volume = np.full((60, 12, 37), 0.7)
    assert np.isnan(volume_field(volume).tensor()).all()
    volume[:10] = RNG(0).random((10, 12, 37))
    field = volume_field(volume)
    assert np.isnan(field.direction[30:]).all() and np.isfinite(field.direction[:20]).all()


def test_a_masks_border_is_not_structure():
    disc = np.hypot(*np.indices((40, 40)) - 20) < 16
    volume = np.where(disc, 200 + rods(RNG(0), (20, 40, 40), (1, 2, 3)), np.nan)
    field = volume_field(volume, mask=disc)
    assert degrees_between(field.direction[:, disc], (1, 2, 3)).max() < 1
    assert np.isnan(field.direction[:, ~disc]).all()


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda v, dtype=dtype: v.astype(dtype) for dtype in ("u1", ">u2", "i8", "f2")),
        lambda v: 1e-60 * v,
        lambda v: (1e25 * v).astype("f4"),
        lambda v: 1e12 - v,
        np.asfortranarray,
        np.ndarray.tolist,
    ],
)
def test_dtype_scale_and_layout_change_nothing(convert):
    volume = np.rint(200 * rods(RNG(0), (14, 15, 16), (1, 2, 3)))
    assert_allclose(
        volume_field(convert(volume)).tensor(), volume_field(volume).tensor(), atol=1e-5
    )


@given(st.integers(5, 40), SIGMAS, SPACINGS, st.integers(1, 3))
def test_neither_blocks_nor_threads_change_anything(side, sigma, spacing, threads):
    volume, mask = 1e-9 * RNG(0).random((41, 45, 21)), RNG(1).random((41, 45, 21)) > 0.0005
    field, before = (
        volume_field(volume, sigma, mask=mask, spacing=spacing),
        houghkit.get_num_threads(),
    )
    blocks = volume_blocks(volume, sigma, mask=mask, spacing=spacing, block=side)
    assert sum(volume[block.region].size for block in blocks) == volume.size
    houghkit.set_num_threads(threads)
    try:
        for block in blocks[0], blocks[len(blocks) // 2], blocks[-1]:
            for name, part in vars(pickle.loads(pickle.dumps(block)).measure()).items():
                assert_array_equal(part, getattr(field, name)[block.region])
    finally:
        houghkit.set_num_threads(before)


CUBE = np.ones((8, 8, 8))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"volume": CUBE[0]}, r"\(Z, Y, X\)"),
        ({"volume": CUBE[:2]}, "at least 3"),
        ({"volume": CUBE * 1j}, "real numbers"),
        ({"volume": CUBE * np.r_[np.nan, np.ones(7)]}, "NaN"),
        ({"sigma": 0}, "sigma"),
        ({"sigma": np.nan}, "sigma"),
        ({"mask": CUBE[1:]}, "shape"),
        ({"mask": 0 * CUBE}, "empty"),
        ({"mask": np.nan * CUBE}, "NaN"),
        *(({"spacing": bad}, "spacing") for bad in (1, (1, 1), (0, 1, 1), (1, np.nan, 1), "abc")),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        volume_field(**{"volume": CUBE, **arguments})
