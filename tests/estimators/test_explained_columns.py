"""`explain` names the columns that the classes were made from, and no others."""

import numpy as np
import pandas as pd
import pytest

from graphssl import AutoGraphClassifier, GraphClassifier


@pytest.mark.parametrize("classifier", [AutoGraphClassifier(), GraphClassifier("relevance")])
def test_useless_columns_are_not_named(classifier):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 22))).add_prefix("c")
    y = (table["c3"] + table["c7"] > 0).astype(str).where(table.index < 120)
    named = classifier.fit(table, y).explain(np.arange(120, 160), n=1)["columns"]
    assert set(named.explode().dropna()) == {"c3", "c7"}
    assert named.map(bool).mean() > 0.85
    assert classifier.explain(130, n=1)["columns"][0] == named[10]


def test_a_column_that_decides_few_rows_is_named_for_those():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"usual": rng.normal(size=400), "noise": rng.normal(size=400), "rare": 0.0})
    table.loc[[*range(6), 398, 399], ["usual", "rare"]] = -1, 1
    y = ((table["usual"] > 0) | (table["rare"] > 0)).astype(str).where(table.index < 100)
    lines = GraphClassifier("knn", "forest").fit(table, y).explain([398, 399], n=1)
    assert lines["columns"].tolist() == [["rare"], ["rare"]]
