import itertools

import numpy as np
import pytest
from sklearn.base import clone

import graphssl
from graphssl.comparison.content import Content
from graphssl.encoding.encoder import encode_table
from graphssl.tasks import read_classes

WORDS = {"billing": ["invoice", "charge", "price", "billing"], "delivery": ["parcel", "courier", "late", "delivery"]}
TEXTS = [f"about {' '.join(some)}" for words in WORDS.values() for some in itertools.permutations(words, 3)]
TRUTH = ["billing"] * 24 + ["delivery"] * 24
Y = [name if at % 12 == 0 else None for at, name in enumerate(TRUTH)]


@pytest.fixture(scope="module")
def comparison():
    return graphssl.compare(TEXTS, Y, truth=TRUTH, encoder=graphssl.TableEncoder(text_model=None))


def test_a_list_of_sentences_is_compared(comparison):
    errors = comparison.table.set_index("builder")["error"]
    assert errors[["knn", "automatic", "commonest class"]].tolist() == [0, 0, 0.5]


def test_the_automatic_baseline_is_the_classifier_that_a_user_would_fit(comparison):
    rank = comparison.table["builder"].tolist().index("automatic")
    own = comparison.classifier(rank).fit(TEXTS, Y)
    assert own.encoder.text_model is None

    encoded = encode_table(clone(own.encoder), TEXTS, fit=True)
    labels, baseline = read_classes(Y), clone(own)
    Content.of(graphssl.Samples.from_data(encoded.features), encoded, list(WORDS)).fit_predict(baseline, labels)
    np.testing.assert_allclose(baseline.label_distributions_, own.label_distributions_, atol=1e-5)
    assert comparison.graph("automatic")["view"] == own.graph_["view"]
