"""The tables, and draws of their rows."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.suite import load_set
from graphssl import AutoGraphClassifier, GraphClassifier, TableEncoder

TARGETS = {
    "ames": "MS_Zoning",
    "attrition": "Attrition",
    "churn": "churn",
    "credit": "Status",
    "hpc_jobs": "class",
    "lending_club": "Class",
    "sacramento": "type",
    "shuttle": "Class",
    "soybean": "Class",
    "spam": "type",
    "vowel": "Class",
    "weather": "weather",
}
# Vectors and texts, on which the constants of the estimates were not fitted.
OTHER_SETS = ("bci", "cbcl", "indian_pines", "isolet", "banking77")
CLASSIFIERS = ("automatic", "default")
INTENTS = 10
MAX_ROWS = 1200


@cache
def read(folder, name):
    if name == "banking77":
        texts = pd.read_csv(Path(folder) / "text" / f"{name}.csv.gz")
        truth = np.unique(texts["label"], return_inverse=True)[1]
        return texts.loc[truth < INTENTS, ["text"]], truth[truth < INTENTS]
    if name in OTHER_SETS:
        return load_set(folder, name)
    table = pd.read_csv(Path(folder) / "tables" / f"{name}.csv.gz")
    return table.drop(columns=TARGETS[name]), np.unique(table[TARGETS[name]], return_inverse=True)[1]


def draw(folder, name, rng):
    return draw_rows(*read(folder, name), rng)


def draw_rows(table, truth, rng):
    """Up to 1,200 rows in random order, and their classes."""
    rows = rng.permutation(len(truth))[:MAX_ROWS]
    drawn = table[rows].astype(float) if isinstance(table, np.ndarray) else table.iloc[rows].reset_index(drop=True)
    return drawn, truth[rows]


def fitter(kind, table):
    """A function that fits a new classifier of this kind to labels. Texts are encoded without a pretrained model."""
    encoder = TableEncoder(text_model=None)
    if kind == "automatic":
        return lambda y: AutoGraphClassifier(encoder=encoder).fit(table, y)
    X = table if isinstance(table, np.ndarray) else encoder.fit_transform(table)
    return lambda y: GraphClassifier().fit(X, y)


def first_rows(truth, count):
    """So many rows from the top, and the first row of another class if those are all of one."""
    return np.union1d(np.arange(count), [np.argmax(truth != truth[0])])
