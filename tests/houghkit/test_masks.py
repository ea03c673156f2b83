import cv2
import numpy as np
import pytest
from PIL import Image

from houghkit import read_mask

Y, X = np.mgrid[:60, :160]
INSIDE = np.hypot(Y - 30, X % 40 - 20) < 15
LABELS = INSIDE * (1 + X // 40)


def read(tmp_path, pixels, name="mask.png"):
    Image.fromarray(pixels).save(tmp_path / name)
    return read_mask(tmp_path / name)


def painted(*colours):
    return np.uint8(colours)[np.minimum(LABELS, len(colours) - 1)]


@pytest.mark.parametrize(
    "pixels, name",
    [
        (INSIDE, "bits.png"),
        (painted(0, 1), "one.png"),
        (painted(0, 255), "lossy.jpg"),
        (painted(16, 235), "video.jpg"),
        (painted(0, 1, 2, 3, 4), "labels.png"),
        (painted(1, 2, 3, 4, 5), "labels from one.png"),
        (painted(0, 60, 120, 180, 240), "spread.png"),
        (np.uint16(LABELS * 300), "deep.png"),
        (np.float32(LABELS), "float.tif"),
        (painted((0, 0, 0), (128, 0, 0)), "red.png"),
        (painted((0, 0, 0), (64, 0, 0), (0, 255, 0), (255, 255, 255)), "colours.png"),
        (painted((68, 1, 84), (253, 231, 37)), "viridis.png"),
        (painted((255, 255, 255, 0), (255, 0, 0, 255)), "layer.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_to_save_a_mask(tmp_path, pixels, name):
    np.testing.assert_array_equal(read(tmp_path, pixels, name), INSIDE, strict=True)


def test_a_soft_edge_is_cut_at_half(tmp_path):
    soft = cv2.GaussianBlur(painted(0, 255), (0, 0), 3)
    np.testing.assert_array_equal(read(tmp_path, soft), soft > 127)


@pytest.mark.parametrize("level", [0, 1, 255])
def test_an_even_mask(tmp_path, level):
    assert (read(tmp_path, painted((level, level, level, 255))) == (level > 0)).all()


@pytest.mark.parametrize(
    "pixels, cause",
    [
        (painted((255, 255, 255), (255, 0, 0)), "has no black"),
        (painted((255, 255, 255), (0, 100, 0)), "has no black"),
        (painted(255, 180), "has no black"),
        (painted((0, 0, 0, 0), (0, 0, 0, 255)), "is drawn in transparency"),
        (painted((255, 255, 255, 0), (255, 255, 255, 255)), "is drawn in transparency"),
        (np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8), "is mostly grey"),
    ],
)
def test_a_doubtful_mask_is_refused_with_the_cause(tmp_path, pixels, cause):
    with pytest.raises(ValueError, match=rf"mask\.png {cause}"):
        read(tmp_path, pixels)


@pytest.mark.parametrize("quality", [30, 50, 75, 100])
def test_a_jpegs_ripples_are_no_labels(tmp_path, quality):
    Image.fromarray(np.pad(painted(2, 255), 90)).save(tmp_path / "mask.jpg", quality=quality)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.jpg"), np.pad(INSIDE, 90))
