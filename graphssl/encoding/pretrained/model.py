"""What the encoders of text and of images share: finding a model, and encoding each content only once."""

import glob
import hashlib
import importlib.util
import os
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from textwrap import shorten
from typing import Any, ClassVar

import numpy as np
from tqdm import tqdm

from graphssl import progress
from graphssl._utils.notes import Option
from graphssl.encoding.pretrained.cache import VectorCache, cache_folder

INSTALL_THE_EXTRA = 'Install graphssl with its extra `models`, as in pip install ".[models]" in a clone'
# Raise this whenever a content gets another vector from the same model, so that no earlier vector is served.
_RECIPE = 2


class ModelError(ValueError):
    """A pretrained model cannot be used."""


class PretrainedModel(ABC):
    """A model on the Hugging Face hub or in a folder. A pickle holds its name and version, and not its weights.

    A model that was downloaded before is used without asking the hub, so a run needs no network and the vectors do
    not change. Code in a model's repository is never run.

    Attributes:
        name: The full hub name, or the folder's absolute path.
        version: The hub's commit, or a digest of the folder's files.
        width: The length of a vector.
    """

    library: ClassVar[str]
    """The module that loads the model."""
    noun: ClassVar[str]
    """What it encodes, in the singular."""
    alternative: ClassVar[tuple[str, Option]]
    """What to do without the model: the start of a sentence, and the option that ends it."""
    main_files: ClassVar[tuple[str, ...]] = ("config.json",)
    """Every model has at least one of these files."""
    probe: ClassVar[tuple[bytes, Any]]
    """The key of a small content, and that content. Its vector gives the `width`, which the cache then remembers."""

    def __init__(self, name: str | Path) -> None:
        self._is_folder = Path(name).expanduser().is_dir()
        self.name = str(Path(name).expanduser().resolve() if self._is_folder else name)
        self._loaded: Any = None
        self._require_library()
        self.version: str | None = None
        if self._is_folder:
            self.version = self._folder_digest()
        else:
            self._find_download()
        self._read_settings()
        self.width = len(self.probe_vector())

    @classmethod
    def is_installed(cls) -> bool:
        return all(importlib.util.find_spec(module) for module in (cls.library, "torch"))

    @abstractmethod
    def _load(self, **options: Any) -> Any:
        """Load the model `name` on a GPU if there is one, passing `options` to the library."""

    @abstractmethod
    def _encode(self, model: Any, contents: Sequence[Any]) -> Sequence[np.ndarray | None]:
        """A vector for each content, or None for one that cannot be read."""

    @abstractmethod
    def _batches(self, model: Any, contents: Sequence[Any]) -> Iterable[np.ndarray]:
        """The positions of the contents that are encoded together, between two writes to the cache."""

    def _read_settings(self) -> None:  # noqa: B027
        """Read what the model's files say about its use, without loading it."""

    def _is_readable(self, content: Any) -> bool:
        """Whether a content is worth loading the model for."""
        return True

    def _identity(self) -> tuple[Any, ...]:
        """All that decides a content's vector."""
        return _RECIPE, self.noun, None if self._is_folder else self.name, self.version

    def vectors(self, keys: Sequence[bytes], contents: Sequence[Any]) -> list[np.ndarray | None]:
        """The vector of each content, given its digest, or None if it cannot be read."""
        cache = VectorCache(repr(self._identity()))
        found = cache.get(keys)
        distinct = dict(zip(keys, contents, strict=True))
        missing = [
            (key, content) for key, content in distinct.items() if key not in found and self._is_readable(content)
        ]
        if missing:
            model = self._model()
            with progress.bar(f"Encoding {self.noun}s", len(missing)) as bar:
                for positions in self._batches(model, [content for _, content in missing]):
                    batch_keys, batch = zip(*(missing[at] for at in positions), strict=True)
                    encoded = zip(batch_keys, self._encode(model, batch), strict=True)
                    new = {key: vector for key, vector in encoded if vector is not None}
                    if not all(np.isfinite(vector).all() for vector in new.values()):
                        raise ModelError(f"The {self.noun} model {self.name!r} gave numbers that are not finite.")
                    cache.put(new)
                    found |= new
                    bar.update(len(batch))
        return [found.get(key) for key in keys]

    def probe_vector(self) -> np.ndarray:
        [vector] = self.vectors([self.probe[0]], [self.probe[1]])
        assert vector is not None
        return vector

    def title(self) -> str:
        """The model as a summary names it."""
        return _from_home(self.name)

    def describe(self, columns: str = "") -> str:
        """A note that names the model, and the columns that it encodes if other columns have another."""
        subject = f"The {self.noun} model for {columns}" if columns else f"The {self.noun} model"
        return f"{subject} is {self.title()}. Its vectors are cached in {_from_home(cache_folder())}."

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": None}

    def _model(self) -> Any:
        if self._loaded is None:
            self._require_library()
            if self._is_folder and self._folder_digest() != self.version:
                raise ModelError(
                    f"The {self.noun} model in {self.name} is gone or has changed since the fit. Fit again."
                )
            try:
                with _quietly():
                    self._loaded = self._load_or_download()
            except Exception as error:
                # The libraries raise many types, for a wrong name, no network, or a model of another kind.
                cause = shorten((str(error).strip().splitlines() or [type(error).__name__])[0], 200).rstrip(".")
                raise ModelError(
                    f"The {self.noun} model {self.name!r} could not be loaded: {cause}. "
                    f"Check its name and the network, or give a folder that holds the model. {self._advice}"
                ) from error
        return self._loaded

    def _load_or_download(self) -> Any:
        if self._is_folder:
            return self._load(trust_remote_code=False, local_files_only=True)
        if self.version is not None:
            try:
                return self._load(trust_remote_code=False, local_files_only=True, revision=self.version)
            except (OSError, ValueError):
                pass  # The download was interrupted, or the fit was on another machine.
        tqdm.write(f"Downloading the {self.noun} model {self.name}. None of your data is sent.", file=sys.stderr)
        return self._load(trust_remote_code=False, revision=self.version)

    def _require_library(self) -> None:
        if not self.is_installed():
            raise ModelError(
                f"The {self.noun} model {self.name!r} needs libraries that are not installed. "
                f"{INSTALL_THE_EXTRA}. {self._advice}"
            )

    @property
    def _advice(self) -> str:
        return "{} {}.".format(*self.alternative)

    def _downloads(self) -> str:
        """The folder in which the library keeps the models that it downloads."""
        from huggingface_hub import constants

        return constants.HF_HUB_CACHE

    def _hub_names(self) -> list[str]:
        """The repositories that the library may take `name` to mean, in order."""
        return [self.name]

    def _find_download(self) -> None:
        """Set the model's full name and its commit, after downloading it if need be."""
        if not self._snapshots():
            self._model()
        if not self._snapshots():
            raise ModelError(
                f"The version of the {self.noun} model {self.name!r} cannot be found in {self._downloads()}. "
                "Give its full name on the hub, or a folder that holds the model."
            )
        self.name, self.version = self._snapshots()[0]

    def _snapshots(self) -> list[tuple[str, str]]:
        """The full name and the commit of each download that `name` may mean."""
        files = product(self._hub_names(), self.main_files)
        paths = [(name, self._downloaded(name, file)) for name, file in files]
        return [(name, Path(path).parent.name) for name, path in paths if path]

    def _downloaded(self, name: str, file: str) -> str | None:
        """The path of one file of a downloaded model, if it has that file."""
        from huggingface_hub import try_to_load_from_cache

        try:
            path = try_to_load_from_cache(name, file, cache_dir=self._downloads(), revision=self.version)
        except ValueError:
            raise ModelError(f"The {self.noun} model {self.name!r} is neither a folder nor a hub name.") from None
        return path if isinstance(path, str) else None

    def _text_of(self, file: str) -> str:
        """The text of one of the model's files, or "" if it has no such file."""
        path = os.path.join(self.name, file) if self._is_folder else self._downloaded(self.name, file)
        if path is None or not os.path.isfile(path):
            return ""
        return Path(path).read_text("utf-8", errors="replace")

    def _folder_digest(self) -> str:
        digest = hashlib.sha256()
        # Unlike `Path.rglob`, this follows links to folders and leaves out hidden files.
        for name in sorted(glob.glob("**", root_dir=self.name, recursive=True)):
            if (path := Path(self.name, name)).is_file():
                with path.open("rb") as file:
                    digest.update(os.fsencode(Path(name).as_posix()) + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the libraries' reports on loading, which mean nothing to someone who labels a table."""
    from transformers.utils import logging

    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


def _from_home(path: str | Path) -> str:
    """A path with ~ for the home folder, whose name should not travel in a report."""
    home = os.path.expanduser("~")
    return str("~" / Path(path).relative_to(home) if Path(path).is_relative_to(home) else path)
