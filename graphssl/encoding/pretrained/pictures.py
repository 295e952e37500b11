"""From a picture's file to small RGB tiles, as a person would see the picture."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from graphssl.encoding.pretrained.deep_pictures import read_deep_tiff, with_full_depth

if TYPE_CHECKING:
    from PIL.Image import Image

Picture = str | bytes
"""The path of a picture's file, or that file's content."""

URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|data:")
_MOST_TILES = 8
# A larger picture is first subsampled to this many times the size that is needed, so that no copy of it is large.
_OVERSAMPLING = 8
# A drawing that is brighter than this on average would vanish on white.
_NEARLY_WHITE = 240


class UnreadableError(Exception):
    """A file gives no picture. The message is the reason, in a few words."""


@contextmanager
def opened_file(path: Picture) -> Iterator[BufferedReader | BytesIO]:
    """Open a picture's file, or its content. Any failure, also within the block, becomes an `UnreadableError`."""
    from PIL import Image

    if isinstance(path, str) and URL.match(path):
        raise UnreadableError("a URL, and nothing is downloaded")
    try:
        if isinstance(path, str) and not Path(path).is_file():
            raise UnreadableError("not a file" if Path(path).exists() else "no such file")
        with open(path, "rb") if isinstance(path, str) else BytesIO(path) as file:
            yield file
    except (UnreadableError, ImportError):
        raise
    except Image.DecompressionBombError:
        raise UnreadableError(f"over {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableError("not a picture in a known format") from None
    except Exception as error:
        # The decoders raise many types for a damaged file.
        raise UnreadableError((getattr(error, "strerror", None) or "damaged or cut short").lower()) from None


@contextmanager
def opened(path: Picture) -> Iterator["Image"]:
    """A picture of 8 bits a channel, which may not be decoded yet. Failures are raised as by `opened_file`."""
    from PIL import Image

    Image.init()
    # Pillow would hand an EPS file, which is a program, to Ghostscript. Its warnings are about metadata and size.
    formats = [name for name in Image.ID if name != "EPS"]
    # Given a path and not a file, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is turned.
    with opened_file(path) as file, warnings.catch_warnings(action="ignore"):
        picture = read_deep_tiff(file) or with_full_depth(Image.open(file, formats=formats), file)
        if picture.format == "TIFF":
            picture.load()  # Until then it has its upright size, and yet a tag that says to turn it.
        yield picture


def read_tiles(path: Picture, size: tuple[int, int]) -> list["Image"]:
    """The whole picture, upright and in RGB, resized to `size`, which is (width, height).

    A picture that is at least twice as wide as high, or the reverse, is cut into several tiles, so that it is neither
    cropped nor squeezed much. An animation gives its first frame.
    """
    from PIL import Image, ImageOps

    with opened(path) as file:
        # JPEG can decode at down to an eighth of the size.
        file.draft(None, (2 * max(size), 2 * max(size)))
        file.load()
        with suppress(Exception):  # Damaged metadata does not spoil the pixels.
            ImageOps.exif_transpose(file, in_place=True)
        across, down = (int(np.clip(side // other, 1, _MOST_TILES)) for side, other in (file.size, file.size[::-1]))
        width, height = size[0] * across, size[1] * down
        sampled = min(file.width, _OVERSAMPLING * width), min(file.height, _OVERSAMPLING * height)
        picture = _as_rgb(file.resize(sampled, Image.Resampling.NEAREST))
    picture = picture.resize((width, height), Image.Resampling.BICUBIC)
    corners = [(left, top) for top in range(0, height, size[1]) for left in range(0, width, size[0])]
    return [picture.crop((left, top, left + size[0], top + size[1])) for left, top in corners]


def _as_rgb(picture: "Image") -> "Image":
    from PIL import Image

    if not picture.has_transparency_data:
        return picture.convert("RGB")
    picture = picture.convert("RGBA")
    opacity = np.asarray(picture.getchannel("A"))
    is_white = opacity.any() and np.average(np.asarray(picture.convert("L")), weights=opacity) > _NEARLY_WHITE
    background = Image.new("RGBA", picture.size, "black" if is_white else "white")
    return Image.alpha_composite(background, picture).convert("RGB")
