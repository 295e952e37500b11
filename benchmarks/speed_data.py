"""The speed benchmark's data sets, saved where each contender's process can load them."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification, make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from benchmarks.common import draw_per_class, keep_labels, load
from benchmarks.contenders import RECALL_ROWS


def draw(truth, per_class, seed):
    return keep_labels(truth, draw_per_class(truth, per_class, np.random.default_rng(seed)))


def save(path, X, truth, per_class):
    path.mkdir()
    if sparse.issparse(X):
        sparse.save_npz(path / "X.npz", X, compressed=False)
    else:
        np.save(path / "X.npy", X)
    _save_answers(path, X, truth, per_class)
    return path


def _save_answers(path, X, truth, per_class):
    """Also saves the true neighbours of some rows, by scikit-learn, to measure recall against."""
    np.save(path / "truth.npy", truth)
    np.save(path / "y.npy", draw(truth, per_class, seed=0))
    probes = np.random.default_rng(0).choice(X.shape[0], RECALL_ROWS, replace=False)
    np.save(path / "probes.npy", probes)
    np.save(path / "nearest.npy", NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X[probes])[1][:, 1:])


def mnist(folder):
    X, truth = load(folder, "mnist")
    return X.astype(np.float32), truth


def shifted_mnist(folder):
    """The images under 15 shifts of up to two pixels, on 64 principal components, in random order."""
    X, truth = mnist(folder)
    shifts = sorted(((a, b) for a in range(-2, 3) for b in range(-2, 3)), key=lambda shift: np.hypot(*shift))[:15]

    def shifted(rows, shift):
        return np.roll(rows.reshape(-1, 28, 28), shift, axis=(1, 2)).reshape(-1, 784)

    pca = PCA(64, random_state=0).fit(np.vstack([shifted(X[::70], shift) for shift in shifts]))
    order = np.random.default_rng(0).permutation(len(X) * len(shifts))
    return np.vstack([pca.transform(shifted(X, shift)) for shift in shifts])[order], np.tile(truth, len(shifts))[order]


def table(n_rows=200_000):
    """Four classes of two clusters each. Eight of the 20 columns are informative, and their units differ."""
    X, truth = make_classification(n_rows, 20, n_informative=8, n_classes=4, random_state=0)
    return X * np.logspace(0, 3, 20), truth


def surface(n_rows=200_000):
    """A Swiss roll whose inner and outer halves are the classes."""
    X, turn = make_swiss_roll(n_rows, random_state=0)
    return X, (turn > np.median(turn)).astype(int)


def save_clouds(path, n_rows, n_columns=32, n_dimensions=12, n_classes=10):
    """Overlapping Gaussian classes in a few dimensions, bent into more columns. It is written a chunk at a time."""
    path.mkdir()
    rng = np.random.default_rng(0)
    means, mixing = 1.2 * rng.normal(size=(n_classes, n_dimensions)), rng.normal(size=(n_dimensions, n_columns)) / 6
    X = np.lib.format.open_memmap(path / "X.npy", "w+", np.float32, (n_rows, n_columns))
    truth = rng.integers(n_classes, size=n_rows)
    for start in range(0, n_rows, 1 << 15):
        rows = slice(start, start + (1 << 15))
        X[rows] = np.tanh(rng.normal(means[truth[rows]]) @ mixing)
    X.flush()
    _save_answers(path, X, truth, per_class=100)
    return path


def glosses(folder):
    """TF-IDF rows of WordNet's glosses, without those that have no word."""
    table = pd.read_csv(folder / "glosses.csv", keep_default_na=False)
    X = TfidfVectorizer(sublinear_tf=True).fit_transform(table["text"])
    has_words = np.diff(X.indptr) > 0
    return X[has_words], pd.factorize(table["label"])[0][has_words]


def documents(n_rows=50_000, n_columns=50_000, n_words=100, n_topics=10):
    """TF-IDF rows. Words follow Zipf's law, and a third of a document's come from its topic's own ranking."""
    rng = np.random.default_rng(0)
    topics, frequencies = rng.integers(n_topics, size=n_rows), 1 / np.arange(10, n_columns + 10)
    words = rng.choice(n_columns, (n_rows, n_words), p=frequencies / frequencies.sum())
    rankings = np.array([rng.permutation(n_columns) for _ in range(n_topics)])
    words[:, ::3] = rankings[topics[:, None], words[:, ::3]]
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), n_words)
    counts = sparse.csr_array((np.ones(words.size), (rows, words.ravel().astype(np.int32))), (n_rows, n_columns))
    return TfidfTransformer().fit_transform(counts), topics
