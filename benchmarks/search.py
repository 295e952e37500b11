"""The search for a rare class: rows found in 100 checks beside the usual peers, and the rule for stopping.

The data folder holds tables/NAME.csv.gz, text/NAME.csv.gz and images/NAME.zip. In each run a random class, other than
the largest, is cut down to one known row and some hidden ones, among at most 3,000 rows.
"""

import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import graphssl
from benchmarks.common import argument_parser, print_table
from benchmarks.tables.sets import TARGETS
from graphssl.auto.search_space import search_space
from graphssl.auto.workspace import Workspace
from graphssl.encoding.encoder import encode_table
from graphssl.review.audit_record import blank_record, with_round
from graphssl.review.search import Wanted
from graphssl.review.stopping import search_status

KINDS = {"tables": "*.csv.gz", "text": "*.csv.gz", "images": "*.zip"}
MAX_ROWS, HIDDEN, CHECKS, BATCH, PRESUMED = 3000, 40, 100, 10, 100
RECALL, LEVEL, HIDDEN_TO_STOP = 0.95, 0.9, (40, 140)


def read(path):
    """The encoded rows, and their classes."""
    encoder = graphssl.TableEncoder(scale="none")
    if path.suffix == ".zip":
        with tempfile.TemporaryDirectory() as unpacked, zipfile.ZipFile(path) as archive:
            archive.extractall(unpacked)
            files = sorted(Path(unpacked).glob("*/*"))
            table = pd.DataFrame({"path": map(str, files)})
            encoded = encode_table(encoder.set_params(images=["path"]), table, fit=True)
        return encoded, np.array([file.parent.name for file in files])
    is_text = path.parent.name == "text"
    table, target = pd.read_csv(path, keep_default_na=not is_text), TARGETS.get(path.name.partition(".")[0], "label")
    if target not in table:
        return None, np.array([])
    features = table[["text"]] if is_text else table.drop(columns=target)
    return encode_table(encoder, features, fit=True), table[target].to_numpy(str)


def draws(encoded, truth, hidden, repeats):
    """For each run: the encoded rows in random order, which have the class, graphssl's ranking, and random numbers."""
    classes, counts = np.unique(truth, return_counts=True)
    choices = [str(classes[at]) for at in np.argsort(counts, kind="stable")[:-1] if counts[at] > hidden]
    for seed in range(repeats if choices else 0):
        rng = np.random.default_rng(seed)
        name = choices[rng.integers(len(choices))]
        members, others = (rng.permutation(np.flatnonzero(side)) for side in (truth == name, truth != name))
        rows = rng.permutation(np.r_[members[: hidden + 1], others[: MAX_ROWS - hidden - 1]])
        part, is_member = encoded._replace(features=encoded.features[rows]), truth[rows] == name
        space = search_space(Workspace(graphssl.Samples.from_data(part.features), part.blocks), part, 0)
        yield part, is_member, partial(ours, space, name, is_member), rng


def ours(space, name, is_member, is_known, n):
    """What `suggest(n, find=name)` returns, without encoding the rows again."""
    return space.best(Wanted(name, is_member & is_known, is_known), n, ~is_known)


def peer(score, X, is_member, rng, is_known, n):
    """The top rows of a model that also takes 100 new random rows as negatives."""
    free = np.flatnonzero(~is_known)
    rows = np.r_[np.flatnonzero(is_known), rng.choice(free, PRESUMED, replace=False)]
    return free[np.argsort(-score(X[rows], (is_member & is_known)[rows], X[free]), kind="stable")[:n]]


def forest(X, y, new):
    return RandomForestClassifier(random_state=0).fit(X, y).predict_proba(new)[:, 1]


def svm(X, y, new):
    gamma = 1 / X.var(axis=0).sum()
    model = SVC(class_weight="balanced", gamma=gamma).fit(X, y)
    # The same order as `decision_function`, many times sooner.
    return rbf_kernel(new, model.support_vectors_, gamma) @ model.dual_coef_[0]


def one_example(is_member):
    return np.arange(len(is_member)) == is_member.argmax()


def n_found(pick, is_member, is_known):
    before = np.sum(is_member & is_known)
    for _ in range(CHECKS // BATCH):
        is_known[pick(is_known, BATCH)] = True
    return np.sum(is_member & is_known) - before


def find(encoded, truth, repeats):
    for part, is_member, pick, rng in draws(encoded, truth, HIDDEN, repeats):
        X = part.features if part.blocks else scale(part.features.astype(float))
        peers = {"Forest": forest, "SVM": svm}
        picks = {"graphssl": pick} | {name: partial(peer, each, X, is_member, rng) for name, each in peers.items()}
        found = {name: n_found(each, is_member, one_example(is_member)) for name, each in picks.items()}
        if part.encode_names:
            found["From the name, of 41"] = n_found(pick, is_member, np.zeros(len(X), dtype=bool))
        yield found


def until_stop(pick, is_member, rng):
    """Do what the status advises, and ask again after every batch. Returns which rows were checked."""
    is_known, record = one_example(is_member), blank_record(len(is_member))
    while not (status := search_status("", is_member & is_known, ~is_known, record, RECALL, LEVEL)).can_stop:
        if status.to_search:
            rows = pick(is_known, max(BATCH, min(status.to_search, int(is_known.sum()) // 2)))
        else:
            rows = rng.choice(np.flatnonzero(~is_known), status.to_draw, replace=False)
            record = with_round(record, rows, status.unchecked)
            record.loc[~is_known, ["joined", "until"]] = np.array([1, record["round"].max()], "i4")
        is_known[rows] = True
    return is_known


def stop(encoded, truth, repeats):
    for hidden in HIDDEN_TO_STOP:
        for _, is_member, pick, rng in draws(encoded, truth, hidden, repeats):
            is_known = until_stop(pick, is_member, rng)
            recall = is_known[is_member].mean()
            shares = {"Reached, %": recall >= RECALL, "Mean recall, %": recall, "Unread, %": 1 - is_known.mean()}
            yield {"Hidden": hidden} | {name: 100 * share for name, share in shares.items()}


def report(runs, keys):
    groups = runs.groupby(keys, sort=False)
    means = groups.mean(numeric_only=True).round(1).assign(Runs=groups.size()).reset_index()
    print_table(means.columns, means.astype(object).fillna("").to_numpy().tolist())


if __name__ == "__main__":
    parts = {"find": find, "stop": stop}
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    paths = [path for kind in arguments.kinds for path in sorted((arguments.data / kind).glob(KINDS[kind]))]
    sets = {(path.parent.name, path.name.partition(".")[0]): read(path) for path in paths}
    for part in arguments.parts:
        runs = pd.DataFrame(
            {"Kind": kind, "Set": name} | run
            for (kind, name), data in sets.items()
            for run in parts[part](*data, arguments.repeats)
        )
        for keys in (["Kind", "Set"], ["Kind"]) if part == "find" else (["Kind", "Hidden"], ["Hidden"]):
            report(runs, keys)
