"""Pictures of more than 8 bits a channel, which Pillow would clip, cut to their high bytes or refuse."""

import math
from typing import IO, TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

ORIENTATION = 0x0112
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_DEPTH_AT = 24
_MOST_PIXELS = 4_000_000
# The brightest value of floats and of 8 to 16 bits. Cameras and scanners store 10 to 14 bits in 16.
_WHITE_LEVELS = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
# A picture that fills this share of the range from 0 to such a level keeps its brightness.
_WELL_FILLED = 0.75
# The share of values at each end, such as hot pixels, that may be clipped.
_STRAY = 0.001


def read_deep_tiff(file: IO[bytes]) -> "Image | None":
    """The first page of a grey or RGB TIFF of more than 8 bits, in 8 bits. None for any other file."""
    if file.read(4) not in _TIFF_STARTS:
        return None
    import tifffile
    from PIL import Image

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page, kinds = tiff.pages.first, tifffile.PHOTOMETRIC
        is_plain = page.photometric in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB)
        if not is_plain or page.dtype is None or page.dtype.itemsize == 1:
            return None
        # A picture of many bands counts as so many colour pictures.
        if math.prod(page.shape) / min(page.samplesperpixel, 4) > 2 * (Image.MAX_IMAGE_PIXELS or math.inf):
            raise Image.DecompressionBombError
        height, width = page.imagelength, page.imagewidth
        values = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1).reshape(height, width, -1)
        picture = in_8_bits(
            values,
            has_alpha=any(page.extrasamples[-1:]) and values.shape[2] in (2, 4),
            is_negative=page.photometric == kinds.MINISWHITE,
            no_data=page.nodata if "GDAL_NODATA" in page.tags else np.nan,
        )
        picture.getexif()[ORIENTATION] = int(page.tags.valueof(ORIENTATION, 1))
    return picture


def with_full_depth(picture: "Image", file: IO[bytes]) -> "Image":
    """The picture that Pillow opened from a file, or if the file has more than 8 bits, its values in 8 bits."""
    import imagecodecs

    file.seek(0)
    if picture.format == "PNG" and file.read(_PNG_DEPTH_AT + 1)[-1] == 16:
        file.seek(0)
        values = imagecodecs.png_decode(file.read())
    elif picture.format == "JPEG2000" and picture.mode in ("RGB", "RGBA", "LA"):
        values = imagecodecs.jpeg2k_decode(file.read())
    elif picture.mode == "F" or picture.mode.startswith("I"):
        values = np.asarray(picture)
    else:
        return picture
    if values.itemsize == 1:
        return picture
    values = np.atleast_3d(values)
    reduced = in_8_bits(values, has_alpha=values.shape[2] in (2, 4))
    reduced.getexif()[ORIENTATION] = picture.getexif().get(ORIENTATION, 1)
    return reduced


def in_8_bits(values: np.ndarray, has_alpha: bool, is_negative: bool = False, no_data: float = np.nan) -> "Image":
    """A picture from values of shape (height, width, bands). All colours get one scale, so that no hue changes."""
    from PIL import Image

    step = math.ceil(math.sqrt(values.shape[0] * values.shape[1] / _MOST_PIXELS))
    values = values[::step, ::step]
    bands = values[..., :-1] if has_alpha else values
    bands = bands[..., :3] if bands.shape[2] >= 3 else bands[..., :1]
    is_known = np.isfinite(bands) & (bands != no_data)
    black, white = _black_and_white(bands[is_known].astype(float))
    shades = np.clip((np.where(is_known, bands.astype(float), black) - black) / (white - black), 0, 1)
    if is_negative:
        shades = 1 - shades
    if has_alpha:
        opacity = np.maximum(np.nan_to_num(values[..., -1].astype(float)), 0)
        shades = np.dstack([shades, opacity / (opacity.max() or 1)])
    pixels = np.rint(255 * shades).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _black_and_white(values: np.ndarray) -> tuple[float, float]:
    """The values to show as black and as white: a usual range if the picture fills it, and else the picture's own."""
    if not len(values):
        return 0, 1
    low, high = np.quantile(values, [_STRAY, 1 - _STRAY])
    if low == high:  # A few marks on a blank ground.
        low, high = values.min(), values.max()
    level = next((level for level in _WHITE_LEVELS if level >= high), high)
    if low == high or (low >= 0 and high - low >= _WELL_FILLED * level):
        return 0, level
    return low, high
