"""The measures and the bookkeeping on which the benchmark's verdicts rest."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel


@pytest.fixture
def savings(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return importlib.import_module("benchmarks.label_savings")


def test_never_predicting_the_rare_classes_scores_as_chance(savings):
    truth = np.repeat([0, 1, 2], [70, 20, 10])
    found = savings.accuracy.measure(np.tile([0.9, 0.1], (100, 1)), np.array([0, 1]), truth)
    assert [found[name] for name in savings.accuracy.HEADLINE] == pytest.approx([30, 200 / 3, 15])


@pytest.mark.parametrize(("measure", "peer", "lead"), [("error", "low", -3), ("average precision", "high", -7)])
def test_n_labels_are_set_against_the_best_peer_with_twice_as_many(savings, measure, peer, lead):
    rows = [("N", "graphssl", 13), ("N", "low", 14), ("N", "high", 30), ("2N", "low", 10), ("2N", "high", 20)]
    runs = pd.DataFrame(rows, columns=["labels", "method", measure]).assign(set="toy")
    assert savings.comparison(runs, measure, "2N").loc["toy", ["best peer", "lead"]].tolist() == [peer, lead]


def test_peers_run_again_only_for_a_new_seed_or_changed_data(savings, monkeypatch, tmp_path):
    path, seeds = tmp_path / "toy.npz", []
    monkeypatch.setattr(savings, "run", lambda part, path, seed, is_ours: seeds.append(seed) or [{"seed": seed}])
    for content, draws in [("old", 1), ("old", 2), ("new", 1)]:
        path.write_text(content)
        jobs = [(path, seed) for seed in range(draws)]
        found = savings.peer_runs("vectors", jobs, tmp_path / "peers.jsonl", Parallel(1))
        assert found == [{"seed": seed} for seed in range(draws)]
    assert seeds == [0, 1, 0]
