"""Small copies of pictures, to embed in a page."""

import base64
import io

import numpy as np

from graphssl.encoding.pretrained.pictures import Picture, UnreadableError, opened, read_tiles

_LONGER_SIDE = 192
# Under the EXIF tag for orientation, the values from this one on swap width and height.
_ORIENTATION, _FIRST_SIDEWAYS = 0x0112, 5


def thumbnail(path: Picture) -> str | None:
    """A small `as_jpeg`, as a data URL."""
    content = as_jpeg(path, _LONGER_SIDE)
    return None if content is None else f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"


def as_jpeg(path: Picture, longer_side: int) -> bytes | None:
    """The picture as the model saw it, upright and in RGB, and at most this large. None if it cannot be read."""
    from PIL import Image

    try:
        with opened(path) as file:
            is_sideways = file.getexif().get(_ORIENTATION) in range(_FIRST_SIDEWAYS, 9)
            sides = file.size[::-1] if is_sideways else file.size
        width, height = (max(1, round(side * min(1, longer_side / max(sides)))) for side in sides)
        tiles = [np.asarray(tile) for tile in read_tiles(path, (width, height))]
    except UnreadableError:
        return None
    whole, content = Image.fromarray(np.concatenate(tiles, axis=int(width > height))), io.BytesIO()
    whole.resize((width, height)).save(content, "JPEG", quality=85)
    return content.getvalue()
