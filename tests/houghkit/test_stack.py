import pickle
import tracemalloc

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from houghkit import read_stack

VALUES = np.random.default_rng(0).integers(0, 60_000, (2, 5, 3, 18, 21), np.uint16)  # TZCYX
VOLUME = VALUES[0, :, 0]
RGB = np.moveaxis(VALUES[0] >> 8, 1, -1).astype(np.uint8)
GREY = {"photometric": "minisblack"}


def axes(names, **more):
    return {"metadata": {"axes": names, **more}}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "stack.tif"


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (VALUES, {"imagej": True, **axes("TZCYX")}, "TZCYX"),
        (VALUES[:, 0], {"imagej": True, "compression": "zlib", **axes("TCYX")}, "TCYX"),
        (VOLUME, {"imagej": True, "truncate": True, "byteorder": ">", **axes("ZYX")}, "ZYX"),
        (RGB[..., 0], {"imagej": True, "colormap": np.ones((3, 256), "u2"), **axes("ZYX")}, "ZYX"),
        (VALUES, {"ome": True, **GREY, **axes("CTZYX")}, "CTZYX"),
        (VALUES[0], {"ome": True, "compression": "zstd", **GREY, **axes("ZCYX")}, "ZCYX"),
        (VOLUME, {}, "ZYX"),
        (VOLUME, {"metadata": None, "compression": "lzw", "bigtiff": True}, "ZYX"),
        (VOLUME.astype("f4"), {"tile": (16, 16)}, "ZYX"),
        (VOLUME, {"volumetric": True, "tile": (2, 16, 16)}, "ZYX"),
        (VALUES[:, :, 0], {}, "TZYX"),
        (VOLUME, {"planarconfig": "separate", **GREY}, "CYX"),
        (RGB, {}, "ZYXS"),
        (RGB, {"compression": "zlib"}, "ZYXS"),
        (RGB[0], {}, "YXS"),
        (VOLUME[0], {}, "YX"),
    ],
)
def test_a_tiff_gives_its_values_and_axes(file, values, options, expected):
    tifffile.imwrite(file, values, **options)
    stack = pickle.loads(pickle.dumps(read_stack(file)))
    assert (stack.axes, stack.data.shape, stack.data.dtype) == (
        expected,
        values.shape,
        values.dtype,
    )
    assert_array_equal(stack.data, values)
    assert (stack.data == values).all() and stack.spacing is None
    last = tuple(length - 1 for length in stack.sizes.values())
    assert_array_equal(stack.picture(*last).pixels, values[last])


def test_interleaved_channels_come_before_the_rows(file):
    tifffile.imwrite(
        file,
        np.moveaxis(VALUES[0, :, :2], 1, -1),
        planarconfig="contig",
        **GREY,
        extrasamples=["unspecified"],
    )
    assert read_stack(file).axes == "ZCYX"
    assert_array_equal(read_stack(file).data, VALUES[0, :, :2])


def test_pages_that_were_appended_are_slices_but_a_thumbnail_is_not(file):
    with tifffile.TiffWriter(file) as writer:
        for plane in VOLUME[0, :4, :4], *VOLUME:
            writer.write(plane)
    assert read_stack(file).axes == "ZYX"
    assert_array_equal(read_stack(file).data, VOLUME)
    first, *others = map(Image.fromarray, VOLUME)
    first.save(file, save_all=True, append_images=others)
    assert_array_equal(read_stack(file).data, VOLUME)


@pytest.fixture(scope="module", params=[None, "zlib"])
def data(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("stack") / "stack.tif"
    tifffile.imwrite(file, VALUES, imagej=True, compression=request.param, **axes("TZCYX"))
    return read_stack(file).data


@given(basic_indices(VALUES.shape, allow_newaxis=True))
def test_indexing_is_numpys(data, index):
    assert_array_equal(data[index], VALUES[index], strict=True)


def test_other_indices_are_numpys_too(data):
    for index in np.s_[1, 2, 0, ::-3, 4], np.s_[1, 2, 0, -1, 4], np.s_[:, [4, 0]], VALUES > 50_000:
        assert_array_equal(data[index], VALUES[index], strict=True)
    with pytest.raises(IndexError):
        data[2]


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_only_what_is_asked_for_is_loaded(file, compression):
    tifffile.imwrite(file, np.zeros((200, 256, 256), np.uint16), compression=compression)
    tracemalloc.start()
    assert read_stack(file).data[150].shape == (256, 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000  # of 26 MB


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        (
            {"imagej": True, "resolution": (4, 2), **axes("ZYX", spacing=3.0, unit="um")},
            (3, 0.5, 0.25),
            "µm",
        ),
        ({"imagej": True, "resolution": (4, 4), **axes("ZYX", unit="mm")}, (1, 0.25, 0.25), "mm"),
        ({"imagej": True, "resolution": (4, 4), **axes("TYX", unit="nm")}, (0.25, 0.25), "nm"),
        (
            {
                "ome": True,
                **axes(
                    "ZYX",
                    PhysicalSizeX=0.2,
                    PhysicalSizeY=0.3,
                    PhysicalSizeZ=900,
                    PhysicalSizeZUnit="nm",
                ),
            },
            (0.9, 0.3, 0.2),
            "µm",
        ),
        ({"resolution": (100, 50), "resolutionunit": "centimeter"}, (0.01, 0.02, 0.01), "cm"),
    ],
)
def test_pixel_sizes(file, options, spacing, unit):
    tifffile.imwrite(file, VOLUME, **options)
    stack = read_stack(file)
    assert_allclose(stack.spacing, spacing)
    assert stack.unit == unit and stack.picture(0).aspect == pytest.approx(
        spacing[-2] / spacing[-1]
    )


def test_a_volume_is_one_channel_at_one_time(file):
    tifffile.imwrite(file, VALUES, imagej=True, **axes("TZCYX"))
    assert_array_equal(read_stack(file).volume(channel=2, time=1), VALUES[1, :, 2])
    with pytest.raises(ValueError, match="choose a channel"):
        read_stack(file).volume(time=1)
    with pytest.raises(ValueError, match="channel's index"):
        read_stack(file).volume(channel=3, time=1)
    tifffile.imwrite(file, VALUES[0, 0], imagej=True, **axes("CYX"))
    with pytest.raises(ValueError, match="no slices"):
        read_stack(file).volume()
    tifffile.imwrite(file, RGB)
    assert_array_equal(read_stack(file).volume(channel=1), RGB[..., 1], strict=True)
    assert_allclose(read_stack(file).volume()[:, 3:], RGB[:, 3:] @ [0.299, 0.587, 0.114], atol=1e-3)


def test_a_folder_gives_its_numbered_slices_in_natural_order(tmp_path):
    for number, plane in enumerate(VOLUME, 8):
        Image.fromarray(plane).save(tmp_path / f"rec{number}.png")
    Image.fromarray(RGB[0]).save(tmp_path / "rec_preview.bmp")
    (tmp_path / "rec.log").write_text("a scanner's log")
    assert read_stack(tmp_path).axes == "ZYX"
    assert_array_equal(read_stack(tmp_path).data, VOLUME)
    Image.fromarray(VOLUME[0, 1:]).save(tmp_path / "rec13.png")
    assert_array_equal(read_stack(tmp_path).data[:5], VOLUME)
    with pytest.raises(ValueError, match=r"rec13\.png.*must be alike"):
        read_stack(tmp_path).data[5, :3]


@pytest.mark.parametrize("names", ["a1 a2 b1 b2", "z1c1 z1c2 z2c1 z2c2"])
def test_two_series_in_a_folder_are_not_shuffled_together(tmp_path, names):
    for name in names.split():
        Image.fromarray(VOLUME[0]).save(tmp_path / f"{name}.png")
    with pytest.raises(ValueError, match="several series"):
        read_stack(tmp_path)


def test_a_raw_file_must_have_the_size_that_is_said(tmp_path):
    file = tmp_path / "scan.raw"
    file.write_bytes(b"header" + VOLUME.astype(">u2").tobytes())
    stack = read_stack(file, shape=VOLUME.shape, dtype=">u2", offset=6)
    assert_array_equal(stack.data[1:, 4:9], VOLUME[1:, 4:9], strict=True)
    for keywords, cause in [
        ({}, "give its shape"),
        ({"shape": VOLUME.shape}, "both"),
        ({"shape": VOLUME.shape, "dtype": "u2"}, "3,786 bytes"),
        ({"shape": VOLUME.shape, "dtype": "16-bit"}, "unknown dtype"),
        ({"shape": (5, 378), "dtype": "u2"}, "three numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read_stack(file, **keywords)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}, {"metadata": None}])
def test_a_cut_file_never_gives_fewer_or_blank_planes(file, kind, compression, share):
    tifffile.imwrite(file, VOLUME, compression=compression, **kind)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    try:
        values = read_stack(file).data[...]
    except OSError as error:
        assert "damaged or cut short" in str(error)
    else:
        assert_array_equal(values, VOLUME, strict=True)


def test_pages_of_different_sizes_are_refused(file):
    with tifffile.TiffWriter(file) as writer:
        writer.write(VOLUME[0])
        writer.write(VOLUME[0, 2:])
    with pytest.raises(ValueError, match="different sizes"):
        read_stack(file)


@pytest.mark.parametrize("step", [1, 5])
def test_a_missing_slice_is_named(tmp_path, step):
    for number in range(0, 6 * step, step):
        tifffile.imwrite(tmp_path / f"scan2_{number}.tif", np.full((3, 5), number, np.uint8))
    assert read_stack(tmp_path).data[:, 0, 0].tolist() == list(range(0, 6 * step, step))
    (tmp_path / f"scan2_{2 * step}.tif").unlink()
    with pytest.raises(ValueError, match=f"between scan2_{step}.tif and scan2_{3 * step}.tif"):
        read_stack(tmp_path)
