"""Sentence vectors, through the library sentence-transformers."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl.encoding.language import language_shares
from graphssl.encoding.pretrained.cache import content_key
from graphssl.encoding.pretrained.model import ModelError, PretrainedModel
from graphssl.encoding.pretrained.precision import mixed_precision, prepared
from graphssl.encoding.pretrained.prompts import find_prompt
from graphssl.neighbors import unit_rows

DEFAULT_TEXT_MODEL = "intfloat/e5-small-v2"
MULTILINGUAL_TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The languages on that model's card, then Chinese and Norwegian, and then close varieties of some of them.
_ITS_LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nl pl pt ro ru "
    "sk sl sq sr sv th tr uk ur vi zh no nn ary arz bs hbo wuu yue"
)
_NEARLY_ALL = 0.9
# Room for the model's special tokens, and for a word that is cut in two and then takes more tokens.
_SPARE_TOKENS = 8
# Two passes of the default model. Fewer tokens cost accuracy, and no limit makes a book take minutes.
_MOST_TOKENS = 1000
# A text is cut to this before its tokens are counted. Few tokens are as long as 16 characters.
_MOST_CHARACTERS = 16 * _MOST_TOKENS
# Larger batches outgrow the CPU's cache, and are slower.
_TOKENS_AT_ONCE = 1024
_TEXTS_SORTED_AT_ONCE = 4096
# These share no subject, so the mean of their vectors is what a model puts into every text.
_UNRELATED = (
    "The river floods the valley every spring.",
    "how do i change the oil in my car",
    "Prices rose by two percent last month.",
    "She plays the violin in a small orchestra.",
    "please send me the report by friday",
    "Error while opening the file",
    "Who won the match last night?",
    "Add the flour and stir for a minute.",
    "my knee hurts when i climb stairs",
    "The court will hear the case in May.",
    "Blue cotton shirt with long sleeves",
    "we are going to the beach tomorrow",
    "Light from distant stars takes years to reach us.",
    "Can you tell me where the station is?",
    "The king died without an heir.",
    "i forgot to feed the cat",
)
_MOST_IN_COMMON = 0.5


class TextModel(PretrainedModel):
    """A long text loses its middle. If the rest is too long for the model, it gets the mean of its pieces' vectors.

    Some models, such as E5, give even unrelated texts a cosine of 0.75. Beside the words' features, the differences
    between their vectors would hardly count, so the common part is subtracted.

    Attributes:
        prompt: The words that the model expects in front of each text, or "".
        origin: The mean vector of unrelated texts, or None if it makes up less than half of their squared length.
    """

    library, noun = "sentence_transformers", "text"
    alternative = "To use the words alone, pass", Option("text_model", None)
    main_files = ("modules.json", "config.json")
    probe = content_key(b"a"), "a"
    prompt = _modules = ""
    origin: np.ndarray | None = None

    def __init__(self, name: str | Path) -> None:
        super().__init__(name)
        mean = self.embed(_UNRELATED).mean(axis=0)
        self.origin = mean if mean @ mean > _MOST_IN_COMMON else None

    @classmethod
    def resolve(cls, asked: str | Path | None) -> str | Path | None:
        """What the parameter `text_model` asks for: a model's name, None, or "auto" to go by the language."""
        if asked == "auto":
            asked = os.environ.get("GRAPHSSL_TEXT_MODEL") or ("auto" if cls.is_installed() else None)
        return None if str(asked).lower() == "none" else asked

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Vectors of length one, of shape (texts, width)."""
        vectors = np.array(self.vectors([_key(text.encode()) for text in texts], texts), dtype=np.float32)
        return vectors if self.origin is None else unit_rows(vectors - self.origin)

    def title(self) -> str:
        return f"{super().title()}, with its prompt {self.prompt!r}" if self.prompt else super().title()

    def _read_settings(self) -> None:
        self._modules = self._text_of("modules.json")
        file = "config_sentence_transformers.json"
        try:
            self.prompt = find_prompt(Path(self.name).name, self._text_of(file), self._text_of("README.md"))
        except ValueError as error:
            raise ModelError(f"The text model {self.name!r} has a damaged {file}: {error}.") from None

    def _identity(self) -> tuple[Any, ...]:
        # Another library may have downloaded the model without the list of its modules, and it then pools otherwise.
        return *super()._identity(), self.prompt, self._modules

    def _downloads(self) -> str:
        return os.environ.get("SENTENCE_TRANSFORMERS_HOME") or super()._downloads()

    def _hub_names(self) -> list[str]:
        return [self.name] if "/" in self.name else [f"sentence-transformers/{self.name}", self.name]

    def _load(self, **options: Any) -> Any:
        from sentence_transformers import SentenceTransformer

        return prepared(SentenceTransformer(self.name, **options))

    def _batches(self, model: Any, contents: Sequence[str]) -> Iterator[np.ndarray]:
        """Texts with about as many tokens share a batch, so that little of it is padding."""
        for start in range(0, len(contents), _TEXTS_SORTED_AT_ONCE):
            sizes = _sizes(model, [self.prompt + text for text in contents[start : start + _TEXTS_SORTED_AT_ONCE]])
            order = np.argsort(sizes, kind="stable")
            cuts = np.flatnonzero(np.diff(np.cumsum(sizes[order]) // _TOKENS_AT_ONCE)) + 1
            batches = np.split(start + order, cuts)
            # In the order of their lengths, the pace so far would say little about the time left.
            yield from (batches[at] for at in np.random.default_rng(0).permutation(len(batches)))

    def _encode(self, model: Any, contents: Sequence[str]) -> list[np.ndarray]:
        pieces = [_pieces(model, text, self.prompt) for text in contents]
        flat = [piece for parts in pieces for piece in parts]
        with mixed_precision():
            vectors = model.encode(
                flat,
                prompt=self.prompt or None,
                batch_size=len(flat),
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        sums = np.add.reduceat(vectors.astype(np.float32), np.cumsum([0, *map(len, pieces[:-1])]))
        return list(unit_rows(sums))


def default_for(texts: pa.Array) -> str | None:
    """The default model for these distinct texts, or None: a model that does not know their language only misleads."""
    shares = language_shares(texts)
    # Codes and numbers call for no particular model.
    shares["en"] += shares.pop("zxx")
    if shares["en"] >= _NEARLY_ALL:
        return DEFAULT_TEXT_MODEL
    known = sum(shares.get(language, 0) for language in _ITS_LANGUAGES.split())
    return MULTILINGUAL_TEXT_MODEL if known > 1 - _NEARLY_ALL else None


def _key(text: bytes) -> bytes:
    """A text's key in the cache. That of one which may be cut also depends on the limit. No UTF-8 has the byte FF."""
    return content_key(text if len(text) <= _MOST_TOKENS else b"%d\xff%b" % (_MOST_TOKENS, text))


def _sizes(model: Any, texts: list[str]) -> np.ndarray:
    """About how many tokens of each text the model reads."""
    from transformers import PreTrainedTokenizerBase

    if not isinstance(getattr(model, "tokenizer", None), PreTrainedTokenizerBase):
        return np.ones(len(texts), int)  # A model of static word vectors pads nothing.
    starts = [text[: _MOST_CHARACTERS // 4] for text in texts]
    return np.array(list(map(len, model.tokenizer(starts, truncation=True, max_length=_MOST_TOKENS)["input_ids"])))


def _pieces(model: Any, text: str, prompt: str) -> list[str]:
    """The text without the middle that exceeds `_MOST_TOKENS`, in even pieces that fit the model."""
    if not np.isfinite(model.max_seq_length or np.inf):
        return [text]
    limit = model.max_seq_length - _SPARE_TOKENS
    # No token is shorter than a byte.
    if len((prompt + text).encode()) <= min(limit, _MOST_TOKENS):
        return [text]
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]} {text[-_MOST_CHARACTERS // 2 :]}"
    starts = _token_starts(model, text)
    if len(starts) > _MOST_TOKENS:
        text = f"{text[: starts[_MOST_TOKENS // 2]]} {text[starts[-_MOST_TOKENS // 2] :]}"
        starts = _token_starts(model, text)
    n_pieces = max(1, -(-len(starts) // max(1, limit - len(model.tokenizer.tokenize(prompt)))))
    cuts = [0, *(starts[len(starts) * piece // n_pieces] for piece in range(1, n_pieces)), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts)]


def _token_starts(model: Any, text: str) -> list[int]:
    tokens = model.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    return [start for start, _ in tokens["offset_mapping"]]
