import base64
import os
import struct
import subprocess
import sys
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from houghkit import read_image, read_orientation, read_picture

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
        (ALPHA[..., :2], {"photometric": "minisblack", "planarconfig": "contig"}, "channels"),
        (RGB[..., 0].astype(np.complex64), {}, "complex"),
    ],
)
def test_a_tiff_that_would_be_misread_is_refused(tmp_path, data, options, cause):
    tifffile.imwrite(tmp_path / "odd.tif", data, **options)
    with pytest.raises(ValueError, match=f"odd.tif.*{cause}"):
        read_image(tmp_path / "odd.tif")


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


def test_a_lack_of_memory_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    petabyte = (2**25, 2**25)
    monkeypatch.setattr(imagecodecs, "png_decode", lambda _: cv2.resize(RGB, petabyte))
    with pytest.raises(MemoryError):
        read_image(tmp_path / "a.png")


# 96 × 64 pixels, black with a red top left quarter, to be turned clockwise. pi-heif cannot write.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAAL0AAgAAAAACggABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADA"
    "aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAr"
    "QgEBA3AAAAMAkAAAAwAAAwAeoDCBBZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAAB"
    "AA0ABoAAAAAUaXNwZQAAAAAAAABgAAAAQAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEF"
    "gQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAOltZGF0AAAAuSgBrwngxxc5dV///Gk///v6DyH7BMdJBKf/"
    "8GlQ74Ca//mFVdRwWHy026fvv6FTaVI7uBOt5HnPiHS8oqVxaeGaLMVuNfoHGm7QSp/LRsLb0bT8hsiXB+wAuOeEOoH3"
    "4hff7E/yWTaxnZ6bEqL//65KID5O/r/1le1AkW10sf/H3c4dkv50q2HQYiYwS7bVW+mR+TQqnfLjK3ULI3WCZQly7l27"
    "Jb971fl+y/X/y3uMy3kUfo+7HFBgAAAABkV4aWYAAE1NACoAAAAIAAEBEgADAAAAAQAGAAAAAAAA"
)


def test_a_phones_heic_is_read_upright(tmp_path):
    (tmp_path / "a.heic").write_bytes(HEIC)
    picture = read_picture(tmp_path / "a.heic")
    assert (picture.pixels.shape, picture.orientation) == ((96, 64, 3), 6)
    np.testing.assert_allclose(picture.pixels[20, [16, 48]], [[0, 0, 0], [200, 40, 40]], atol=8)
    (tmp_path / "a.heic").write_bytes(HEIC[:-20])
    with pytest.raises(OSError, match=r"a\.heic is damaged"):
        read_image(tmp_path / "a.heic")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_every_orientation_is_as_a_viewer_shows_it(tmp_path, suffix, tag):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[274] = tag
    Image.fromarray(RGB).save(path, exif=exif)
    assert_same(read_image(path), np.array(ImageOps.exif_transpose(Image.open(path))))
    assert read_orientation(path) == tag


@pytest.mark.parametrize("suffix", [".ppm", ".jp2"])
def test_16_bit_colour_in_rarer_formats(tmp_path, suffix):
    encode = {
        ".ppm": lambda: b"P6 40 24 65535\n" + DEEP.astype(">u2").tobytes(),
        ".jp2": lambda: imagecodecs.jpeg2k_encode(DEEP, codecformat="jp2"),
    }
    (tmp_path / "a").write_bytes(encode[suffix]())
    assert_same(read_image(tmp_path / "a"), DEEP)


@pytest.mark.parametrize("colours", [2, 4, 200])
def test_palettes_of_any_depth(tmp_path, colours):
    palette = Image.fromarray(RGB).quantize(colours)
    palette.save(tmp_path / "a.png")
    assert_same(read_image(tmp_path / "a.png"), np.array(palette.convert("RGB")))


def jpeg():
    return cv2.imencode(".jpg", np.tile(RGB, (4, 4, 1)))[1].tobytes()


@pytest.mark.parametrize(
    "spoil", [lambda d: d[: len(d) // 2] + d[-2:], lambda d: d[:2000] + bytes(4000) + d[6000:]]
)
def test_a_jpeg_that_has_lost_data_is_refused(tmp_path, spoil):
    (tmp_path / "a.jpg").write_bytes(spoil(jpeg()))
    with pytest.raises(OSError, match=r"a\.jpg is damaged"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "quirk",
    [
        lambda d: d[:-2] + bytes(300) + d[-2:],
        lambda d: d[:20] + b"ab" + d[20:],
        lambda d: d[:11] + b"\2" + d[12:],
        lambda d: d + b"a phone's video",
        lambda d: d[:2] + b"\xff\xe1\0\x10Exif\0\0II*\0\xff\xff\0\0" + d[2:],
    ],
    ids=["padding", "gap", "version", "trailer", "broken exif"],
)
def test_a_cameras_quirks_are_no_damage(tmp_path, quirk, recwarn):
    (tmp_path / "odd.jpg").write_bytes(quirk(jpeg()))
    (tmp_path / "plain.jpg").write_bytes(jpeg())
    assert_same(read_image(tmp_path / "odd.jpg"), read_image(tmp_path / "plain.jpg"))
    assert not recwarn.list


def test_odd_metadata_stops_nothing_and_prints_nothing(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 2**21, zip=True)
    Image.fromarray(RGB).save(tmp_path / "a.png", icc_profile=b"x" * 200, pnginfo=text)
    code = "import houghkit; print(houghkit.read_image('a.png').sum())"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (int(done.stdout), done.stderr) == (RGB.sum(), b"")


def test_an_unknown_format_is_not_called_damaged(tmp_path):
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(RGB))
    with pytest.raises(OSError, match=r"a\.jxl is no picture in a known format"):
        read_image(tmp_path / "a.jxl")


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".bmp"])
def test_resolutions_give_the_pixels_shape(tmp_path, suffix):
    for dpi, aspect in ((200, 100), 2), ((100, 200), 0.5), ((300, 299.9), 1):
        Image.fromarray(RGB).save(tmp_path / f"a{suffix}", dpi=dpi)
        assert read_picture(tmp_path / f"a{suffix}").aspect == pytest.approx(aspect, rel=1e-3)


def test_a_quarter_turn_turns_oblong_pixels_too(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(RGB).save(tmp_path / "a.jpg", dpi=(200, 100), exif=exif)
    assert read_picture(tmp_path / "a.jpg").squared().shape == (40, 48, 3)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_transparent_pixels_are_known(tmp_path, suffix):
    opaque = RGB[..., 0] > 99
    Image.fromarray(np.dstack([RGB, opaque * np.uint8(255)])).save(tmp_path / f"a{suffix}")
    picture = read_picture(tmp_path / f"a{suffix}")
    assert_same(picture.opaque, opaque)
    assert_same(picture.squared().mask[..., 1], ~opaque)


@pytest.mark.parametrize("alpha", [0, 255])
def test_an_even_alpha_hides_nothing(tmp_path, alpha):
    Image.fromarray(np.dstack([RGB, RGB[..., 0] * 0 + alpha])).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").opaque is None


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize(
    ("taken", "zone", "expected"),
    [
        ("2024:05:06 07:08:09", "+02:00", "2024-05-06T07:08:09+02:00"),
        ("2024:05:06 07:08:09", "   :  ", "2024-05-06T07:08:09"),
        ("0000:00:00 00:00:00", "", None),
    ],
)
def test_the_capture_time(tmp_path, suffix, taken, zone, expected):
    exif = Image.Exif()
    exif[34665] = {36867: taken, 36881: zone}
    Image.new("RGB", (8, 8)).save(path := tmp_path / f"picture{suffix}", exif=exif.tobytes())
    assert read_picture(path).captured == expected


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".avif"])
@pytest.mark.parametrize(("orientation", "aspect"), [(1, 2), (6, 0.5)])
def test_resolutions_in_the_exif_give_the_pixels_shape(tmp_path, suffix, orientation, aspect):
    exif = Image.Exif()
    exif.update({274: orientation, 282: 200, 283: 100})
    Image.fromarray(RGB).save(tmp_path / f"a{suffix}", exif=exif)
    assert read_picture(tmp_path / f"a{suffix}").aspect == aspect


def test_a_microscopes_sizes_give_the_pixels_shape(tmp_path):
    sizes = {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 1}
    tifffile.imwrite(tmp_path / "a.ome.tif", RGB[..., 0], metadata=sizes)
    assert read_picture(tmp_path / "a.ome.tif").aspect == pytest.approx(2)
    tifffile.imwrite(tmp_path / "a.tif", RGB, description="<?xml <OME></OME>", metadata=None)
    assert_same(read_image(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize(
    ("data", "pixels"),
    [
        (b"P1\n# a remark\n3 1\n010", np.uint8([[255, 0, 255]])),
        (b"P4 3 1\n\x40", np.uint8([[255, 0, 255]])),
        (b"P2 3 1 1000 1 2 1000", np.uint16([[1, 2, 1000]])),
        (b"P3 1 1 255 1 2 3", np.uint8([[[1, 2, 3]]])),
        (b"P5 3 1 255\n\n# \n", np.uint8([[10, 35, 32]])),
        (b"P5 1 2 1023\n\0\1\3\0", np.uint16([[1], [768]])),
        (b"Pf\n1 2\n-1\n" + struct.pack("<2f", 0.5, 300), np.float32([[300], [0.5]])),
    ],
    ids=lambda value: value[:2].decode() if isinstance(value, bytes) else "",
)
def test_each_kind_of_pnm_is_read_whole_or_refused_in_silence(tmp_path, capfd, data, pixels):
    (tmp_path / "a").write_bytes(data)
    assert_same(read_image(tmp_path / "a"), pixels)
    (tmp_path / "a").write_bytes(data[:-5] if data[1:2] == b"2" else data.rstrip(b"\n")[:-1])
    with pytest.raises(OSError, match="cut short"):
        read_image(tmp_path / "a")
    assert capfd.readouterr() == ("", "")


def test_a_pnm_of_several_pictures_is_refused(tmp_path):
    (tmp_path / "a").write_bytes((b"P6 40 24 255\n" + RGB.tobytes()) * 2)
    with pytest.raises(ValueError, match="several pictures"):
        read_image(tmp_path / "a")


@pytest.mark.parametrize("width", [1, 6, 7, 8])
@pytest.mark.parametrize("samples", [3, 4])
@pytest.mark.parametrize("down", [1, -1])
def test_true_colour_bmp_in_either_order_of_rows(tmp_path, width, samples, down):
    stored = np.dstack([RGB[..., ::-1], RGB])[::down, :width, :samples]
    rows = b"".join(row.tobytes() + bytes(-row.size % 4) for row in stored)
    header = struct.pack("<2s4IiiHH24x", b"BM", 0, 0, 54, 40, width, -24 * down, 1, 8 * samples)
    (tmp_path / "a").write_bytes(header + rows)
    assert_same(read_image(tmp_path / "a"), RGB[:, :width])
