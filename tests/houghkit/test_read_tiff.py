"""Every way to store one picture in a TIFF gives that picture."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from houghkit import read_image, read_picture

RGB = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
DEEP = RGB * np.uint16(256) + RGB[::-1]
GREY = RGB[..., 0]
SMOOTH = cv2.resize(RGB[:3, :4], (70, 50))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "zstd", "lzma", "packbits"])
@pytest.mark.parametrize("tile", [None, (16, 48)])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_codecs_tiles_and_planes(path, compression, tile, planes):
    stored = DEEP if planes == "contig" else DEEP.transpose(2, 0, 1)
    options = {"compression": compression, "tile": tile, "planarconfig": planes}
    tifffile.imwrite(path, stored, photometric="rgb", **options)
    assert_same(read_image(path), DEEP)


@pytest.mark.parametrize("tag", range(1, 9))
def test_orientations(path, tag):
    def shown(pixels):
        image = Image.fromarray(pixels)
        image.getexif()[274] = tag
        return np.array(ImageOps.exif_transpose(image))

    tags = [(274, "H", 1, tag)]
    for pixels in RGB, GREY.astype(np.int32):
        tifffile.imwrite(path, pixels, tile=(16, 16), extratags=tags)
        assert_same(read_image(path), shown(pixels))
    luma = np.array(Image.fromarray(RGB).convert("YCbCr"))
    tifffile.imwrite(path, luma, photometric="ycbcr", subsampling=(1, 1), extratags=tags)
    np.testing.assert_allclose(read_image(path) * 1.0, shown(RGB), atol=4)


INK = np.dstack([~DEEP, 0 * DEEP[..., 0]])
PALETTE = np.random.default_rng(1).integers(0, 2**16, (3, 2**16), np.uint16)


@pytest.mark.parametrize(
    "stored, options, expected",
    [
        (~DEEP[..., 0], {"photometric": "miniswhite"}, DEEP[..., 0]),
        (GREY > 99, {"photometric": "miniswhite"}, (GREY <= 99) * np.uint8(255)),
        (GREY.astype(np.float16), {}, GREY.astype(np.float32)),
        (INK, {"photometric": "separated"}, DEEP),
        (DEEP[..., 0], {"photometric": "palette", "colormap": PALETTE}, PALETTE.T[DEEP[..., 0]]),
        (DEEP[..., :2], {"photometric": "minisblack", "extrasamples": [2]}, DEEP[..., 0]),
        (np.dstack([RGB, GREY]).astype("f4"), {"photometric": "rgb"}, RGB.astype("f4")),
    ],
    ids=["white is zero", "bits", "half", "cmyk", "palette", "grey alpha", "float alpha"],
)
def test_colour_models(path, stored, options, expected):
    tifffile.imwrite(path, stored, **options)
    assert_same(read_image(path), expected)


@pytest.mark.parametrize(
    "mode, compression",
    [("1", "group4"), ("L", "jpeg"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("CMYK", "tiff_lzw")],
)
def test_what_libtiff_writes(path, mode, compression):
    image = Image.fromarray(SMOOTH).convert(mode)
    image.save(path, compression=compression)
    expected = np.array(image.convert("L" if mode in ("1", "L") else "RGB"))
    assert np.abs(read_image(path) * 1.0 - expected).mean() < 3


def test_a_fourth_channel_is_no_alpha(path):
    tifffile.imwrite(path, np.dstack([RGB, GREY]), photometric="rgb", extrasamples=[0])
    assert read_picture(path).opaque is None


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("shrink, marked", [(2, 1), (5, 0)])
def test_a_thumbnail_before_or_after_is_passed_over(path, step, shrink, marked):
    with tifffile.TiffWriter(path) as tiff:
        for pixels, kind in [(RGB, 0), (RGB[::shrink, ::shrink], marked)][::step]:
            tiff.write(pixels, subfiletype=kind)
    assert_same(read_image(path), RGB)


@pytest.mark.parametrize("second", [GREY[:45], GREY[:25, :35]])
def test_pages_of_different_sizes_are_a_stack(path, second):
    tifffile.imwrite(path, GREY)
    tifffile.imwrite(path, second, append=True)
    with pytest.raises(ValueError, match="several pages"):
        read_image(path)


@pytest.mark.parametrize("compression", ["zlib", "zstd", "lzw", "jpeg"])
def test_a_damaged_strip_is_refused_in_silence(path, compression, capfd):
    tifffile.imwrite(path, RGB // 64 * 64, compression=compression, rowsperstrip=16)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[0].dataoffsets[1] + tiff.pages[0].databytecounts[1]
    data = path.read_bytes()
    path.write_bytes(data[: end - 200] + b"\xff\xd9" * 100 + data[end:])
    with pytest.raises(OSError, match=r"a\.tif is damaged"):
        read_image(path)
    assert capfd.readouterr() == ("", "")
