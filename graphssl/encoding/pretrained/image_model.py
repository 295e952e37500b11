"""Vectors of pictures, through the library transformers."""

import hashlib
import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from graphssl import progress
from graphssl._utils.notes import Option
from graphssl.encoding.pretrained.model import ModelError, PretrainedModel
from graphssl.encoding.pretrained.pictures import Picture, UnreadableError, opened, opened_file, read_tiles
from graphssl.encoding.pretrained.precision import mixed_precision, prepared

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
_USUAL_SIDE = 224
# Larger batches outgrow the CPU's cache, and are slower.
_TILES_AT_ONCE = 8


class ImageModel(PretrainedModel):
    """The model sees the whole picture. One that is cut into tiles gets the mean of their vectors."""

    library, noun = "transformers", "image"
    probe = b"blank", None
    alternative = (
        "If you have vectors of the pictures from elsewhere, pass them as an estimator's X, or as",
        Option("vectors"),
    )

    @classmethod
    def is_installed(cls) -> bool:
        return super().is_installed() and all(map(importlib.util.find_spec, ("PIL", "tifffile", "imagecodecs")))

    def embed(self, paths: Sequence[Picture]) -> np.ndarray:
        """Vectors of length one, of shape (paths, width). A file that cannot be read gets zeros."""
        keys = {}
        with progress.bar("Reading images", len(paths)) as bar:
            for at, path in enumerate(paths):
                with suppress(UnreadableError), opened_file(path) as file:
                    keys[at] = hashlib.file_digest(file, "sha256").digest()
                bar.update()
        vectors = np.zeros((len(paths), self.width), dtype=np.float32)
        for at, vector in zip(keys, self.vectors(list(keys.values()), [paths[at] for at in keys]), strict=True):
            if vector is not None:
                vectors[at] = vector
        return vectors

    def _is_readable(self, content: Picture | None) -> bool:
        if content is None:
            return True
        with suppress(UnreadableError), opened(content):
            return True
        return False

    def _load(self, **options: Any) -> "_Network":
        import torch
        from transformers import AutoImageProcessor, AutoModel

        options["cache_dir"] = self._downloads()
        processor = AutoImageProcessor.from_pretrained(self.name, **options)
        model, report = AutoModel.from_pretrained(self.name, dtype=torch.float32, output_loading_info=True, **options)
        # transformers fills missing weights with random numbers. A classifier's checkpoint often lacks the pooler.
        missing = sorted(name for name in report["missing_keys"] if not name.endswith("mask_token"))
        if needed := [name for name in missing if not name.startswith("pooler.")]:
            raise ValueError(f"it has no weights for {needed[0]}")
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        return _Network(processor, prepared(model.to(device).eval()), has_pooler=not missing)

    def _batches(self, model: "_Network", contents: Sequence[Picture | None]) -> list[np.ndarray]:
        return np.array_split(np.arange(len(contents)), -(-len(contents) // _TILES_AT_ONCE))

    def _encode(self, model: "_Network", contents: Sequence[Picture | None]) -> list[np.ndarray | None]:
        """None among the contents stands for a blank picture."""
        from PIL import Image

        tiles, owners = [], []
        for at, path in enumerate(contents):
            with suppress(UnreadableError):
                own = [Image.new("RGB", model.size, "grey")] if path is None else read_tiles(path, model.size)
                tiles += own
                owners += [at] * len(own)
        try:
            parts = [model(tiles[start : start + _TILES_AT_ONCE]) for start in range(0, len(tiles), _TILES_AT_ONCE)]
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise ModelError(f"The image model {self.name!r} cannot encode pictures: {error}") from error
        vectors, owner = _unit(np.vstack(parts)) if parts else np.empty(0), np.array(owners)
        return [_unit(vectors[owner == at].sum(axis=0)) if at in owners else None for at in range(len(contents))]


@dataclass(frozen=True)
class _Network:
    """A loaded model, with the processor that normalises its pixels."""

    processor: Any
    model: Any
    has_pooler: bool

    @property
    def size(self) -> tuple[int, int]:
        """The (width, height) of the pictures on which the model was trained."""
        is_cropped = getattr(self.processor, "do_center_crop", False)
        size = dict(getattr(self.processor, "crop_size" if is_cropped else "size", None) or {})
        side = size.get("shortest_edge") or _USUAL_SIDE
        return size.get("width") or side, size.get("height") or side

    def __call__(self, tiles: list["Image"]) -> np.ndarray:
        import torch

        inputs = self.processor(tiles, do_resize=False, do_center_crop=False, return_tensors="pt").to(self.model.device)
        with torch.inference_mode(), mixed_precision():
            # A model of both text and images, such as CLIP, has a method for the images alone.
            output = getattr(self.model, "get_image_features", self.model)(**inputs)
        return (output if torch.is_tensor(output) else self._pooled(output)).flatten(1).float().cpu().numpy()

    def _pooled(self, output: Any) -> Any:
        if getattr(output, "pooler_output", None) is None:
            states = output.last_hidden_state
            return states.mean(dim=1 if states.ndim == 3 else (2, 3))
        # The first token is the one from which a transformer's classifier predicts.
        return output.pooler_output if self.has_pooler else output.last_hidden_state[:, 0]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
