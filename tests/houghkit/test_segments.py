from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

from examples.benchmarks._drawn_segments import drawn, f1
from houghkit import angles, find_segments
from houghkit.skimage import probabilistic_hough_line
from tests.houghkit.naive_hough import generators


def canvas(*segments, shape=(120, 160), thickness=1):
    edges = np.zeros(shape, np.uint8)
    for start, stop in segments:
        cv2.line(edges, start, stop, 255, thickness)
    return edges


def ends(found):
    return sorted(sorted(map(tuple, pair)) for pair in np.rint(found).tolist())


@pytest.mark.parametrize("thickness", [1, 2, 6])
def test_a_line_is_found_once_at_every_angle(thickness):
    for angle in np.arange(0.4, 180, 1.3):
        reach = 50 * np.array([np.cos(np.radians(angle)), -np.sin(np.radians(angle))])
        truth = np.rint(np.add((80, 60), [-reach, reach]))
        (found,) = find_segments(canvas(truth.astype(int).tolist(), thickness=thickness))
        errors = (np.abs(found.endpoints - pair).max() for pair in (truth, truth[::-1]))
        assert min(errors) <= 0.5 + (thickness + 1) / 2, angle
        assert abs(angles.difference(found.angle, angle)) < 1.5


@pytest.mark.parametrize(
    "find",
    [lambda e: find_segments(e).endpoints, lambda e: probabilistic_hough_line(e, 10, 25, 4)],
)
def test_broken_segments_in_noise(find):
    assert f1((find(edges), truth) for edges, truth in map(drawn, range(200, 240))) > 0.94


@pytest.mark.parametrize("density", [0, 0.01, 0.1, 0.25])
def test_noise_has_no_segments(density):
    found = find_segments(np.random.default_rng(0).random((300, 400)) < density)
    assert (found.endpoints.shape, found.angle.shape, found.votes.shape) == ((0, 2, 2), (0,), (0,))


@pytest.mark.parametrize("gap", [0, 1, 4, 12, 60])
def test_the_longest_gap_is_bridged_and_no_longer_one(gap):
    edges = np.zeros((9, 200), bool)
    edges[4, 10:50] = edges[4, 50 + gap : 100 + gap] = True
    assert find_segments(edges, max_gap=gap).votes.tolist() == [90]
    edges[4, 50 + gap] = False
    assert find_segments(edges, max_gap=gap).votes.tolist() == [49, 40]


@pytest.mark.parametrize(("on", "off"), [(1, 2), (1, 4), (5, 3), (8, 8), (1, 9), (15, 20)])
@pytest.mark.parametrize("rise", [0, 7, 100, 280])
def test_dotted_and_dashed_lines(on, off, rise):
    edges = canvas([(0, 5), (299, 5 + rise)], shape=(300, 300))
    edges[:, np.arange(300) % (on + off) >= on] = 0
    assert find_segments(edges, max_gap=off).votes.tolist() == [np.count_nonzero(edges)]


@pytest.mark.parametrize("length", [2, 5, 30, 100])
def test_the_least_length(length):
    edges = canvas([(5, 5), (5 + length, 5)], [(5, 50), (4 + length, 50)])
    assert find_segments(edges, min_length=length).length.tolist() == [length]


def test_corners_crossings_borders_and_close_neighbours():
    frame = [(0, 0), (159, 0), (159, 119), (0, 119), (0, 0)]
    truth = [*pairwise(frame), [(20, 20), (100, 100)], [(20, 100), (100, 20)]]
    truth += [[(120, 20), (120, 90)], [(122, 30), (122, 100)]]
    assert ends(find_segments(canvas(*truth)).endpoints) == ends(truth)


def test_masked_pixels_are_no_edges():
    edges = np.ma.array(np.eye(90), mask=np.indices((90, 90))[0] >= 50)
    assert find_segments(edges).votes.tolist() == [50]


def test_every_line_of_a_fine_mesh():
    edges = np.zeros((101, 101), bool)
    edges[::10] = edges[:, ::10] = True
    assert_allclose(find_segments(edges).length, [100] * 22, atol=0.1)


def test_a_bent_line_is_covered_by_its_pieces():
    x = np.arange(600)
    edges = np.zeros((40, 600), np.uint8)
    edges[np.rint(5 + ((x - 300) / 70) ** 2).astype(int), x] = 1
    pieces = find_segments(edges).endpoints[..., 0]
    assert ((pieces.min(1) <= x[:, None]) & (x[:, None] <= pieces.max(1))).any(1).mean() > 0.95
    assert np.ptp(pieces, axis=1).sum() < 1.2 * 600


def test_a_photographs_segments_lie_on_its_edges_in_order():
    edges = cv2.Canny(data.camera(), 50, 150)
    before, found = edges.copy(), find_segments(edges)
    assert len(found) > 50 and (np.diff(found.votes) <= 0).all()
    distance = cv2.distanceTransform(255 - edges, cv2.DIST_L2, 5)
    for segment in found:
        x, y = np.rint(np.linspace(*segment.endpoints, 50)).astype(int).T
        assert distance[y, x].mean() < 1 and distance[y, x].max() < 4
    for same in edges > 0, np.asfortranarray(edges) / -7, edges.astype(">i4")[..., None]:
        assert_array_equal(find_segments(same).endpoints, found.endpoints)
    assert_array_equal(edges, before)


@given(
    st.tuples(st.integers(1, 90), st.integers(1, 90)),
    generators,
    st.sampled_from([0.02, 0.3, 0.7, 1]),
    st.sampled_from([0, 3, 30, np.inf]),
    st.sampled_from([0, 4, 30, np.inf]),
)
def test_any_map_gives_segments_inside_it(shape, rng, density, length, gap):
    edges = rng.random(shape) < density
    found = find_segments(edges, min_length=length, max_gap=gap)
    assert (found.length >= length).all() and found.votes.sum() <= 2 * edges.sum()
    for points in found.endpoints, probabilistic_hough_line(edges, 10, length, gap):
        points = np.reshape(points, (-1, 2))
        assert ((points >= 0) & (points < shape[::-1])).all()


def test_the_drop_in_returns_pixels_and_a_segment_for_each_row_of_a_thick_line():
    edges = canvas([(10, 20), (89, 20)], [(10, 21), (79, 21)])
    found = probabilistic_hough_line(edges, rng=3)
    assert found == [((10, 20), (89, 20)), ((10, 21), (79, 21))]
    assert type(found[0][0][0]) is int


def test_the_drop_ins_theta_threshold_and_length():
    level, diagonal = [(10, 5), (70, 5)], [(20, 20), (70, 70)]
    edges = canvas(level, diagonal, [(100, 5), (119, 5)])
    for options, expected in [
        ({}, [level, diagonal]),
        ({"theta": [-np.pi / 2]}, [level]),
        ({"theta": [0.3, 7 * np.pi / 4]}, [diagonal]),
        ({"theta": []}, []),
        ({"line_length": 51}, [level]),
        ({"threshold": 81}, [level]),  # with the short piece further along its line
        ({"threshold": 82}, []),
    ]:
        assert ends(probabilistic_hough_line(edges, **options)) == ends(expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: find_segments(np.zeros((9, 9, 3))), "edge map"),
        (lambda: find_segments(np.zeros((0, 9))), "empty"),
        (lambda: find_segments(np.full((9, 9), np.nan)), "NaN"),
        (lambda: find_segments(np.eye(9), min_length=-1), "min_length"),
        (lambda: find_segments(np.eye(9), max_gap=np.nan), "max_gap"),
        (lambda: probabilistic_hough_line(np.zeros(9)), "2D"),
        (lambda: probabilistic_hough_line(np.eye(9), line_gap="4"), "line_gap"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
