"""Pictures of more than 8 bits keep their contrast, and turned ones come upright."""

import numpy as np
import pytest
from PIL import Image

from graphssl.encoding.images import why_unreadable
from graphssl.encoding.pretrained.pictures import opened, read_tiles

tifffile, imagecodecs = pytest.importorskip("tifffile"), pytest.importorskip("imagecodecs")

GREY = np.kron([[0, 80, 30], [160, 255, 200]], np.ones((24, 20)))
COLOUR = np.dstack([GREY, GREY[:, ::-1], GREY[::-1]])
# How an upright picture is stored under each value of the orientation tag.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def error(path, expected):
    [tile] = read_tiles(str(path), GREY.shape[::-1])
    return np.abs(np.asarray(tile) - np.atleast_3d(expected))


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        ("float32", 0, 1.02),
        ("float32", 0, 0.002),
        ("float16", -1, 1),
        ("float64", 280, 300),
        ("uint16", 0, 300),
        ("uint16", 30000, 30900),
        ("int16", -1000, 3000),
        ("uint32", 0, 4e9),
    ],
)
def test_a_tiff_of_any_range_has_its_full_contrast(tmp_path, pixels, kind, black, white):
    values = (black + pixels / 255 * (white - black)).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb" if pixels.ndim == 3 else None, compression="lzw")
    assert error(tmp_path / "a.tif", pixels).max() <= 1


@pytest.mark.parametrize("white", [255, 1100, 4095, 65535])
@pytest.mark.parametrize("pixels", [GREY[..., None], COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("has_alpha", [False, True])
@pytest.mark.parametrize("name", ["a.png", "a.jp2"])
def test_other_formats_of_16_bits_have_their_full_contrast(tmp_path, white, pixels, has_alpha, name):
    values = np.rint(pixels / 255 * white)
    values = np.dstack([values, np.full(GREY.shape, 65535)]) if has_alpha else values.squeeze()
    imagecodecs.imwrite(tmp_path / name, values.astype(np.uint16))
    assert error(tmp_path / name, pixels).max() <= 1


def test_planes_and_negatives_are_read_as_their_tags_say(tmp_path):
    planes = np.moveaxis(COLOUR * 16, 2, 0).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", byteorder=">")
    tifffile.imwrite(tmp_path / "b.tif", (257 * (255 - GREY)).astype(np.uint16), photometric="miniswhite")
    assert error(tmp_path / "a.tif", COLOUR).max() <= 1
    assert error(tmp_path / "b.tif", GREY).max() <= 1


def test_a_hot_pixel_and_missing_values_do_not_set_the_scale(tmp_path):
    values = (GREY / 1000).astype(np.float32)
    values[:5, :5], values[5:9, :5], values[47, 20] = np.nan, -9999, 1e6
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, "-9999", True)])
    assert error(tmp_path / "a.tif", GREY).max() <= 1


def test_a_deep_tiff_over_the_limit_is_not_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    tifffile.imwrite(tmp_path / "a.tif", COLOUR.astype(np.float32), photometric="rgb")
    assert why_unreadable(str(tmp_path / "a.tif")) == "over 2,000 pixels"


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "CMYK", "I;16", "F"])
def test_a_turned_picture_comes_upright(tmp_path, mode, orientation):
    stored, exif = Image.fromarray(STORED[orientation](GREY).astype(np.uint8)).convert(mode), Image.Exif()
    exif[0x0112] = orientation
    stored.save(tmp_path / "raw.tif", exif=exif)
    stored.save(tmp_path / "packed.tif", exif=exif, compression="tiff_lzw")
    if mode not in ("CMYK", "F"):
        stored.save(tmp_path / "a.png", exif=exif)
    for path in tmp_path.iterdir():
        assert error(path, GREY).max() == 0
        with opened(str(path)) as picture:
            is_sideways = picture.getexif().get(0x0112, 1) >= 5
            assert picture.size == (GREY.shape if is_sideways else GREY.shape[::-1])
