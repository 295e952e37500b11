"""Features of text from its words and their pieces, in any script and without a download."""

from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

N_COMPONENTS = 256
_FITTED_TEXTS, _FITTED_CHARACTERS = 30_000, 20_000_000
_MOST_TERMS = 30_000
# Of words, pairs and pieces. Most pairs are rare, so they count for less.
_TERM_WEIGHTS = (1, 0.5, 1)
_CHARACTERS_AT_ONCE = 2_000_000
# These scripts put no spaces between words. Each character is then a token, and the pairs of tokens stand for words.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_splitter = partial(CountVectorizer, analyzer="char_wb", ngram_range=(3, 5), lowercase=False, dtype=np.float32)


def tokenize(texts: pa.Array) -> pa.ListArray:
    """Each text's words in lower case. A symbol, such as an emoji, is a word, and so are ? and ! and #."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.replace_substring_regex(texts, rf"([{UNSPACED_SCRIPTS}\pS?!#]\pM*)", r" \1 ")
    texts = pc.replace_substring_regex(texts, r"[^\pL\pM\pN\pS?!#]+", " ")
    return pc.split_pattern(pc.utf8_trim_whitespace(texts), " ")


class Words:
    """Latent semantic analysis (Deerwester and others, 1990) of words, pairs of words and pieces of 3 to 5 characters.

    Each kind of term has sublinear TF-IDF weights, scaled to a fixed length. A truncated SVD cuts them to at most
    256 columns, and each text's vector gets length one. The terms and the SVD come from a sample of the texts.

    Attributes:
        words: The known words.
        pairs: The known pairs in ascending order, each as first · len(words) + second.
        pieces: The known pieces.
        rarities: The inverse document frequencies of each of these three kinds of term.
        axes: The SVD's axes, with a row for each term.
    """

    @classmethod
    def of(cls, words: pa.Array, pairs: np.ndarray, pieces: list[str], rarities: np.ndarray, axes: np.ndarray) -> Self:
        """Words that were fitted earlier. `rarities` has all terms in one array."""
        self = cls()
        self.words, self.pairs, self.pieces, self.axes = words, pairs, pieces, axes
        self.rarities = np.split(rarities, [len(words), len(words) + len(pairs)])
        self._splitter = _splitter(vocabulary=pieces)
        return self

    def fit(self, texts: pa.Array) -> Self:
        sizes = np.asarray(pc.utf8_length(texts))
        drawn = np.random.default_rng(0).permutation(len(texts))[:_FITTED_TEXTS]
        drawn = drawn[: max(np.searchsorted(np.cumsum(sizes[drawn]), _FITTED_CHARACTERS), 2)]
        tokens = _Tokens(texts.take(np.sort(drawn)))
        self.words = tokens.words.take(_frequent(tokens.counts))
        first, second, rows = tokens.pairs(self.words)
        pairs, columns = np.unique(first * len(self.words) + second, return_inverse=True)
        self.pairs = pairs[_frequent(_counts(rows, columns, (len(drawn), len(pairs))))]
        # The pieces of a text are those of its words, so each distinct word is cut up only once.
        splitter = _splitter()
        piece_counts = tokens.counts @ splitter.fit_transform([*tokens.words.to_pylist(), "word"])[:-1]
        self.pieces = splitter.get_feature_names_out()[_frequent(piece_counts)].tolist() or [""]
        self._splitter = _splitter(vocabulary=self.pieces)

        counts = self._term_counts(tokens)
        self.rarities = [np.log((1 + len(drawn)) / (1 + part.count_nonzero(axis=0))) + 1 for part in counts]
        terms = self._weigh(counts)
        _, spreads, axes = randomized_svd(terms, min(N_COMPONENTS, *terms.shape), n_iter=2, random_state=0)
        self.axes = np.ascontiguousarray(axes[: max(1, np.count_nonzero(spreads > 1e-4 * spreads[0]))].T, np.float32)
        return self

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def transform(self, texts: pa.Array) -> np.ndarray:
        """Vectors of shape (texts, width). A text with no known term gets zeros."""
        batches = np.cumsum(np.asarray(pc.utf8_length(texts)) + 1) // _CHARACTERS_AT_ONCE
        starts = [0, *np.flatnonzero(np.diff(batches)) + 1, len(texts)]
        vectors = np.empty((len(texts), self.width), dtype=np.float32)
        for start, stop in pairwise(starts):
            vectors[start:stop] = normalize(self._weigh(self._term_counts(_Tokens(texts[start:stop]))) @ self.axes)
        return vectors

    def _term_counts(self, tokens: "_Tokens") -> list[sparse.csr_array]:
        n_texts = tokens.counts.shape[0]
        known = tokens.numbers(self.words)
        words = _counts(tokens.rows[known >= 0], known[known >= 0], (n_texts, len(self.words)))
        first, second, rows = tokens.pairs(self.words)
        keys = first * len(self.words) + second
        is_known = np.isin(keys, self.pairs)
        pairs = _counts(rows[is_known], np.searchsorted(self.pairs, keys[is_known]), (n_texts, len(self.pairs)))
        return [words, pairs, tokens.counts @ sparse.csr_array(self._splitter.transform(tokens.words.to_pylist()))]

    def _weigh(self, counts: list[sparse.csr_array]) -> sparse.csr_array:
        parts = []
        for part, rarities, weight in zip(counts, self.rarities, _TERM_WEIGHTS, strict=True):
            part.data = (1 + np.log(part.data)) * rarities[part.indices].astype(np.float32)
            parts.append(weight * normalize(part) if part.nnz else part)
        return sparse.hstack(parts, format="csr")


class _Tokens:
    """The tokens of some texts: the distinct `words`, each token's text in `rows`, and the `counts` of each word."""

    def __init__(self, texts: pa.Array) -> None:
        lists = tokenize(texts)
        flat = lists.flatten()
        is_word = pc.not_equal(flat, "")
        encoded = flat.filter(is_word).dictionary_encode()
        self.words, self._codes = encoded.dictionary, np.asarray(encoded.indices)
        self.rows = np.asarray(pc.list_parent_indices(lists).filter(is_word))
        self.counts = _counts(self.rows, self._codes, (len(texts), len(self.words)))

    def numbers(self, vocabulary: pa.Array) -> np.ndarray:
        """Each token's position in the vocabulary, or -1."""
        return np.asarray(pc.index_in(self.words, vocabulary).fill_null(-1)).astype(np.int64)[self._codes]

    def pairs(self, vocabulary: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions in the vocabulary of each two known tokens that follow each other, and their text."""
        numbers = self.numbers(vocabulary)
        at = np.flatnonzero((numbers[:-1] >= 0) & (numbers[1:] >= 0) & (self.rows[:-1] == self.rows[1:]))
        return numbers[at], numbers[at + 1], self.rows[at]


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)


def _frequent(counts: sparse.csr_array) -> np.ndarray:
    """The commonest terms, of those in two texts or more. A term in one text links it to no other."""
    n_texts = counts.count_nonzero(axis=0)
    commonest = np.argsort(-n_texts, kind="stable")[:_MOST_TERMS]
    return np.sort(commonest[n_texts[commonest] >= min(2, n_texts.max(initial=0))])
