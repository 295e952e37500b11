import numpy as np

from graphssl.tables.confidence import shown_confidence


def test_check_digits_keep_the_probability_and_leave_one_to_given_labels():
    probability = np.r_[np.random.default_rng(0).uniform(0, 0.9999, 500), 0.5, 1, 1]
    classes = np.array([f"class {number}" for number in range(503)])
    shown = shown_confidence(probability, classes, given=np.arange(503) == 502)
    assert np.abs(shown - probability)[:-2].max() < 1e-4
    assert 0.9998 < shown[-2] <= 0.9999
    assert shown[-1] == 1
    assert max(len(repr(value)) for value in shown[shown > 0.001].tolist()) == len("0.1234567")
