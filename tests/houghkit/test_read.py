import os
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from houghkit import read_image, read_mask

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
DEEP = RGB * np.uint16(256) + RGB[::-1]
ALPHA = np.dstack([RGB, RGB[::-1, :, 0]])


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif", ".ppm"])
@pytest.mark.parametrize("picture", [RGB, RGB[..., 0]], ids=["rgb", "grey"])
def test_8_bit(tmp_path, suffix, picture):
    Image.fromarray(picture).save(tmp_path / f"a{suffix}")
    assert_same(read_image(tmp_path / f"a{suffix}"), picture)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_is_not_clipped(tmp_path, suffix):
    grey = np.array([[0, 300], [30000, 65535]], np.uint16)
    cv2.imwrite(tmp_path / f"grey{suffix}", grey)
    cv2.imwrite(tmp_path / f"rgb{suffix}", DEEP[..., ::-1])
    assert_same(read_image(tmp_path / f"grey{suffix}"), grey)
    assert_same(read_image(tmp_path / f"rgb{suffix}"), DEEP)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4", "u4"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("picture", [DEEP, DEEP[..., 0]], ids=["rgb", "grey"])
def test_tiff_of_any_number_type(tmp_path, dtype, order, picture):
    picture = (picture / 7).astype(dtype)
    kind = "rgb" if picture.ndim == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", picture, byteorder=order, photometric=kind)
    assert_same(read_image(tmp_path / "a.tif"), picture)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_palette_and_alpha(tmp_path, suffix):
    palette = Image.fromarray(RGB).quantize(16)
    palette.save(tmp_path / f"palette{suffix}")
    Image.fromarray(ALPHA).save(tmp_path / f"alpha{suffix}")
    assert_same(read_image(tmp_path / f"palette{suffix}"), np.array(palette.convert("RGB")))
    assert_same(read_image(tmp_path / f"alpha{suffix}"), RGB)


def test_16_bit_alpha(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([DEEP, DEEP[::-1, :, 0]]), photometric="rgb")
    assert_same(read_image(tmp_path / "a.tif"), DEEP)


@pytest.mark.parametrize(
    "suffix, picture",
    [(".jpg", RGB), (".png", RGB), (".webp", RGB), (".tif", RGB), (".tif", ALPHA)],
)
@pytest.mark.parametrize("tag, turns", [(3, 2), (6, -1), (8, 1)])
def test_exif_rotation(tmp_path, suffix, picture, tag, turns):
    exif = Image.Exif()
    exif[274] = tag
    Image.fromarray(picture).save(tmp_path / f"plain{suffix}")
    Image.fromarray(picture).save(tmp_path / f"turned{suffix}", exif=exif)
    expected = np.rot90(read_image(tmp_path / f"plain{suffix}"), turns)
    assert_same(read_image(tmp_path / f"turned{suffix}"), expected)


@pytest.mark.parametrize("name", ["Lage ü 層 (1).PNG", "no suffix", "mislabelled.jpg"])
def test_any_file_name(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, "png")
    assert_same(read_image(str(tmp_path / name)), RGB)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(np.tile(RGB, (4, 4, 1))).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(OSError, match=path.name):
        read_image(path)


@pytest.mark.parametrize("side", [13_000, 40_000])
def test_a_header_that_claims_too_much_is_refused(tmp_path, side):
    Image.fromarray(RGB).save(tmp_path / "huge.png")
    data = (tmp_path / "huge.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (tmp_path / "huge.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    tifffile.imwrite(tmp_path / "huge.tif", RGB[..., 0])
    with tifffile.TiffFile(tmp_path / "huge.tif", mode="r+") as tiff:
        for tag in "ImageWidth", "ImageLength":
            tiff.pages.first.tags[tag].overwrite(side)
    for name in "huge.png", "huge.tif":
        with pytest.raises(ValueError, match=f"{name}.*over the limit"):
            read_image(tmp_path / name)


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (np.stack([RGB[..., 0]] * 5), {}, "stack"),
        (np.stack([RGB[..., 0]] * 5), {"imagej": True, "truncate": True}, "stack"),
        (RGB[..., 0].astype(np.float16), {}, "float16"),
        (DEEP.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, "planar"),
        (DEEP[..., 0], {"photometric": "miniswhite"}, "white-is-zero"),
    ],
)
def test_a_tiff_that_would_be_misread_is_refused(tmp_path, data, options, cause):
    tifffile.imwrite(tmp_path / "odd.tif", data, **options)
    with pytest.raises(ValueError, match=f"odd.tif.*{cause}"):
        read_image(tmp_path / "odd.tif")


def test_a_thumbnail_is_not_a_stack(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RGB)
        tiff.write(RGB[::4, ::4], subfiletype=1)
    assert_same(read_image(tmp_path / "a.tif"), RGB)


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    for path in tmp_path, tmp_path / "pipe.png", tmp_path / "missing.png":
        with pytest.raises(OSError, match=path.name):
            read_image(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp"])
@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(edits=st.dictionaries(st.integers(0, 180), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_gives_a_picture_or_a_named_error(tmp_path, suffix, edits):
    path = tmp_path / f"damaged{suffix}"
    Image.fromarray(RGB).save(path)
    data = bytearray(path.read_bytes())
    for place, value in edits.items():
        data[place] = value
    path.write_bytes(data)
    try:
        assert read_image(path).ndim in (2, 3)
    except (OSError, ValueError) as error:
        assert path.name in str(error)


@pytest.mark.parametrize("name, white", [("a.png", 1), ("a.png", 255), ("a.jpg", 255)])
def test_masks(tmp_path, name, white):
    mask = np.hypot(*np.mgrid[-20:20, -30:30]) < 15
    cv2.imwrite(tmp_path / name, mask * np.uint8(white))
    assert_same(read_mask(tmp_path / name), mask)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_is_refused(tmp_path, name):
    second = Image.fromarray(RGB[::-1])
    Image.fromarray(RGB).save(tmp_path / name, save_all=True, append_images=[second])
    with pytest.raises(ValueError, match=f"{name}.*several frames"):
        read_image(tmp_path / name)


def test_a_jpeg_with_a_preview_is_no_animation(tmp_path):
    preview = Image.fromarray(RGB[::2, ::2])
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "mpo", save_all=True, append_images=[preview])
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape


@pytest.mark.parametrize("paint", [0, 255])
def test_a_mask_drawn_in_transparency_alone_is_refused(tmp_path, paint):
    layer = np.full((8, 8, 4), paint, np.uint8)
    layer[..., 3] = 255
    Image.fromarray(layer).save(tmp_path / "opaque.png")
    assert_same(read_mask(tmp_path / "opaque.png"), np.full((8, 8), paint > 0))
    layer[:4, :, 3] = 0
    Image.fromarray(layer).save(tmp_path / "layer.png")
    with pytest.raises(ValueError, match=r"layer\.png is drawn in transparency"):
        read_mask(tmp_path / "layer.png")


def test_a_lack_of_memory_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    petabyte = (2**25, 2**25)
    monkeypatch.setattr(cv2, "imdecode", lambda *_: cv2.resize(RGB, petabyte))
    with pytest.raises(MemoryError):
        read_image(tmp_path / "a.png")


def test_a_photograph_is_not_taken_for_a_mask(tmp_path):
    cv2.imwrite(tmp_path / "photo.png", RGB)
    with pytest.raises(ValueError, match=r"photo\.png.*white on black"):
        read_mask(tmp_path / "photo.png")
