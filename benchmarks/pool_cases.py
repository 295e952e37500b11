"""The draws of real data on which `benchmarks.pool` leaves out each candidate.

Few sets come with numbers or tags, so most of those targets are derived: from a table's own columns, or from classes.
"""

import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_swiss_roll

import graphssl
from benchmarks import networks, regression, suite
from benchmarks.tables import sets

MAX_ROWS, LARGE_ROWS, MAX_CLASSES_OF_TEXT, N_TAGS = 1500, (6000, 24_000), 30, 4
SHAPES = ("dollar_sign", "surface_helix", "surface_sphere", "two_planes")
# Up to 20, a number of labels is for each class.
N_LABELS = {"tables": (40, 150, 10), "shapes": (1, 10), "numbers": (40, 200), "tags": (40, 200), "large": (10, 1500)}
N_LABELS |= {"text": (3, 20, 700)}


class Data(NamedTuple):
    """What `fit` gets. The truth is a class or a number for each row, or a table of tags."""

    X: Any
    truth: Any
    edges: Any = None
    encoder: Any = None

    def take(self, rows):
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows].astype(float)
        return self._replace(X=X, truth=self.truth.iloc[rows] if self.truth.ndim == 2 else self.truth[rows])


def data_sets(folders):
    """Yield each set's part, kind and name, and a function that reads it. That gives None if it has no such part."""
    readers = {"tables/*.csv.gz": _table, "*.npz": _vectors, "vectors/*.npz": _vectors, "networks/*.npz": _network}
    for folder in folders:
        for pattern, reader in (readers | {"text/*.csv.gz": _text, "images/*.zip": _pictures}).items():
            kind = Path(pattern).parent.name or "vectors"
            for path in sorted(folder.glob(pattern)):
                name, read = path.name.split(".")[0], partial(reader, path)
                variants = {name: read}
                if kind == "text":
                    variants |= {f"{name}, {how}": partial(read, how) for how in ("nameless", "words alone")}
                yield from ((kind, kind, title, each) for title, each in variants.items())
                yield from (("tags", kind, title, partial(_with_tags, each, kind)) for title, each in variants.items())
                yield "numbers", kind, name, partial(_with_numbers, read, kind, name)
                yield "large", kind, name, read
    for name in SHAPES:
        yield "shapes", "shapes", name, lambda name=name: Data(*getattr(graphssl.datasets, f"make_{name}")(MAX_ROWS))
    yield "numbers", "shapes", "swiss_roll", lambda: Data(*make_swiss_roll(MAX_ROWS, noise=0.05, random_state=0))


def _table(path):
    table = pd.read_csv(path)
    return Data(table, table.pop(sets.TARGETS.get(path.name.split(".")[0], "label")).astype(str).to_numpy(object))


def _vectors(path):
    return Data(*suite.load_set(path.parent, path.stem))


def _network(path):
    data = networks.load(path.parent, path.stem)
    return Data(data.get("X"), data["y"].clip(0), data["edges"])


def _text(path, how=None):
    """The standard test rows are left out."""
    table = pd.read_csv(path, keep_default_na=False)
    table = table[table["split"] == "train"] if "split" in table else table
    truth = table["label"].to_numpy(object) if "label" in table else table["tags"].str.get_dummies(";")
    if how == "nameless":
        truth = pd.factorize(truth)[0] if truth.ndim == 1 else truth.set_axis(range(truth.shape[1]), axis=1)
    return Data(table[["text"]], truth, None, graphssl.TableEncoder(text_model=None) if how == "words alone" else None)


def _pictures(path):
    folder = Path(tempfile.gettempdir()) / f"graphssl-{path.stem}"
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    files = sorted(folder.glob("*/*"))
    table, truth = pd.DataFrame({"path": map(str, files)}), np.array([file.parent.name for file in files], object)
    return Data(table, truth, None, graphssl.TableEncoder(images=["path"]))


def _with_numbers(read, kind, name):
    """A table's column with the most distinct numbers, the pose of coil20's objects, or else the class's number."""
    data = read()
    if kind == "tables":
        numbers = data.X.select_dtypes("number").dropna(axis=1)
        if numbers.empty:
            return None
        target = regression.TABLES.get(name) or numbers.nunique().idxmax()
        return Data(data.X.drop(columns=target).assign(label=data.truth), data.X[target].to_numpy(float))
    if name == "coil20":
        return data._replace(truth=np.sin(2 * np.pi * np.arange(len(data.X)) / 72))
    return None if data.truth.ndim == 2 else data._replace(truth=np.unique(data.truth, return_inverse=True)[1] * 1.0)


def _with_tags(read, kind):
    """The set's own tags, whether each of a table's first columns has a high code, or random unions of classes."""
    data = read()
    if data.truth.ndim == 2:
        return data
    if kind == "tables":
        columns = data.X.iloc[:, : min(N_TAGS, data.X.shape[1] // 3)].assign(label=data.truth)
        codes = columns.apply(lambda column: pd.factorize(column, sort=True)[0])
        tags = (codes > codes.mean()).set_axis(range(codes.shape[1]), axis=1) * 1
        return Data(data.X.iloc[:, codes.shape[1] - 1 :], tags)
    classes, codes = np.unique(data.truth, return_inverse=True)
    if len(classes) < N_TAGS:
        return None
    rng = np.random.default_rng(0)
    unions = [rng.permutation(len(classes))[: 1 + len(classes) // 4] for _ in range(N_TAGS)]
    return data._replace(truth=pd.DataFrame(np.array([np.isin(codes, union) for union in unions]).T * 1))


def draw(part, data, n_labels, seed):
    """Random rows, and the positions of the labelled ones. None if the set does not suit the part.

    Each class gets a label. A table's classes get exactly `n_labels` up to 20, as far as half of the class goes.
    """
    rng, is_large = np.random.default_rng(seed), part == "large"
    if data is None or (data.truth.ndim == 2 and part != "tags") or (is_large and len(data.truth) < LARGE_ROWS[0]):
        return None
    if data.edges is None:
        rows = rng.permutation(len(data.truth))
        if part == "text":
            rows = rows[np.isin(data.truth[rows], pd.unique(data.truth[rows])[:MAX_CLASSES_OF_TEXT])]
        data = data.take(rows[: LARGE_ROWS[1] if is_large else MAX_ROWS])
    order = rng.permutation(len(data.truth))
    if part in ("numbers", "tags"):
        return data, order[: min(n_labels, len(order) // 2)]
    codes = np.unique(data.truth, return_inverse=True)[1]
    if part == "tables" and n_labels <= 20:
        classes = (order[codes[order] == code] for code in range(codes.max() + 1))
        return data, np.concatenate([rows[: min(n_labels, 1 + len(rows) // 2)] for rows in classes])
    first = order[np.unique(codes[order], return_index=True)[1]]
    count = min(n_labels if n_labels > 20 else n_labels * len(first), len(order) // 2)
    return data, np.r_[first, order[~np.isin(order, first)][: max(count - len(first), 0)]]
