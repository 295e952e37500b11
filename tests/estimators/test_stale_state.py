"""What an estimator or a result holds cannot go out of date in silence."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

import graphssl

X, TRUTH = make_blobs(600, 8, centers=3, cluster_std=6, random_state=0)
Y = np.where(np.arange(600) < 90, TRUTH, -1)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_features_that_were_changed_in_place_are_refused(is_sparse):
    features = sparse.csr_array(X * (X > 0)) if is_sparse else X.copy()
    clf = graphssl.GraphClassifier().fit(features, Y)
    (features.data if is_sparse else features[:, 3])[:] *= 2
    for use in (lambda: clf.predict(features), lambda: clf.update(Y)):
        with pytest.raises(ValueError, match="changed in place"):
            use()


def test_a_pickle_of_another_version_is_refused():
    written = pickle.dumps(graphssl.GraphRegressor().fit(X[:50], np.where(np.arange(50) < 20, X[:50, 0], np.nan)))
    assert len(pickle.loads(written).predict(X[:2])) == 2
    version = graphssl.__version__.encode()
    with pytest.raises(ValueError, match="another version"):
        pickle.loads(written.replace(version, b"9" * len(version)))


def test_propagate_calibrates_scores_that_are_no_proportions():
    result = graphssl.propagate(graphssl.build_graph(X), Y, "poisson")
    result = pickle.loads(pickle.dumps(result))
    assert np.array_equal(result.probabilities.argmax(axis=1), result.labels)
    assert result.probabilities[90:].max(axis=1).mean() == pytest.approx(
        np.mean((result.labels == TRUTH)[90:]), abs=0.07
    )
