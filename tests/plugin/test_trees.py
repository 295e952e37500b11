"""Bagged trees against scikit-learn's forest."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from toy_data import blobs

from graphssl.plugin.trees import BaggedTrees


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_votes_and_importances_agree_with_a_random_forest(container):
    X, _, truth = blobs(n_rows=150, spacing=2)
    peer = RandomForestClassifier(300, max_features=None, oob_score=True, random_state=0).fit(X[:90], truth[:90])
    trees = BaggedTrees.grow("best", 300, container(X[:90]), truth[:90], seed=1)
    assert np.abs(trees.out_of_bag - peer.oob_decision_function_).mean() < 0.03
    assert np.abs(trees.votes(container(X[90:])) - peer.predict_proba(X[90:])).mean() < 0.02
    np.testing.assert_allclose(trees.importances() / 300, peer.feature_importances_, atol=0.04)
