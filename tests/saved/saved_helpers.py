"""Generated customers with a column of every kind, and ways to take a model's file apart."""

import json
import zipfile

import numpy as np
import pandas as pd
from toy_text import messages

import graphssl

PLANS = {"billing": "basic", "delivery": "plus", "refund": "pro"}


def customers(n_rows, seed):
    """A table, and for each task the true labels."""
    texts, topics = messages([n_rows // 3] * 3, seed)
    rng, codes = np.random.default_rng(seed), np.unique(topics, return_inverse=True)[1]
    table = pd.DataFrame(
        {
            "message": texts,
            "spend": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(10 * codes, 2).round(2)),
            "plan": list(map(PLANS.get, topics)),
            "size": pd.Categorical.from_codes(rng.integers(3, size=n_rows), ["S", "M", "L"], ordered=True),
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=n_rows), "D"),
            "place": list(rng.normal(codes[:, None], 0.3, (n_rows, 2)).round(2)),
        }
    )
    tags = np.array([f"{topic};paid" if code else topic for topic, code in zip(topics, codes, strict=True)], object)
    return table, {"classes": topics, "tags": tags, "numbers": 100.0 + 50 * codes + rng.normal(0, 5, n_rows)}


def first(labels, count):
    return np.where(np.arange(len(labels)) < count, labels, None)


def fit(task, table, labels):
    estimator = graphssl.AutoGraphRegressor() if task == "numbers" else graphssl.AutoGraphClassifier(task=task)
    return estimator.fit(table, labels)


def unpacked(path):
    """The file's header, and its other members."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("model.json")), members


def pack(path, header, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in ({"model.json": json.dumps(header)} | members).items():
            archive.writestr(name, content)
    return path
