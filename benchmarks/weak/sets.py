"""Build the further sets with weak labels: a CSV file each, with the true `label` and the columns `source_*`."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.public_data import r_table

HELD_OUT = {"chemprot", "sms", "yoruba", "mortgage_rules", "british_vote_rules"}
TABLES = {
    "british_vote": ("carData", "BEPS", "vote"),
    "hotel": ("modeldata", "hotel_rates", "customer_type", "arrival_date"),
    "mortgage": ("AER", "HMDA", "deny", "insurance"),
    "telco": ("modeldata", "wa_churn", "churn"),
}
MAX_ROWS = 5000


def wrench(sources, name, parts):
    folder = sources / "DyGen/datasets" / name
    names = json.loads((folder / "label.json").read_text())
    rows = [row for part in parts for row in json.loads((folder / f"{part}.json").read_text()).values()]
    votes = pd.DataFrame([[names.get(str(vote)) for vote in row["weak_labels"]] for row in rows]).add_prefix("source_")
    # A relation's class depends on the two entities, so they are a column of their own.
    table = pd.DataFrame([row["data"] for row in rows])
    if "entity1" in table:
        table = table[["text"]].assign(entities=table["entity1"] + " and " + table["entity2"])
    return table.assign(label=[names[str(row["label"])] for row in rows]).join(votes)


def headlines(sources, language):
    folder = sources / f"transfer-distant-transformer-african/data/{language}_newsclass"
    clean, noisy = (pd.read_csv(folder / f"train_clean{end}.tsv", sep="\t") for end in ("", "_noisy_labels"))
    return pd.DataFrame({"text": clean["news_title"], "label": clean["label"], "source_0": noisy["label"]})


def with_made_rules(table, rng):
    """Simulated sources: a dozen rules on two columns each, and a forest. They learn from 100 rows that are dropped."""
    taught, table = table[:100], table[100:].copy()
    X = pd.get_dummies(pd.concat([taught, table]).drop(columns="label")).fillna(0).to_numpy(float)
    table["source_forest"] = RandomForestClassifier(random_state=0).fit(X[:100], taught["label"]).predict(X[100:])
    for number in range(12):
        columns = rng.choice(X.shape[1], 2, replace=False)
        tree = DecisionTreeClassifier(max_depth=2, min_samples_leaf=8, class_weight="balanced", random_state=0)
        chances = tree.fit(X[:100, columns], taught["label"]).predict_proba(X[100:, columns])
        votes = pd.Series(tree.classes_[chances.argmax(axis=1)], table.index)
        table[f"source_{number}"] = votes.where(chances.max(axis=1) >= np.quantile(chances.max(axis=1), 0.8))
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the folder of the cloned repositories")
    parser.add_argument("output", type=Path, help="gets the folders tuning/weak and held_out/weak")
    options = parser.parse_args()
    parts = ["train", "valid", "test"]
    sets = {name: wrench(options.sources, name, parts) for name in ("semeval", "sms", "youtube")}
    sets["chemprot"] = wrench(options.sources, "chemprot", parts[1:])
    sets |= {language: headlines(options.sources, language) for language in ("hausa", "yoruba")}
    for name, source in TABLES.items():
        table = r_table(*source).sample(frac=1, random_state=0)[: MAX_ROWS + 100]
        sets[f"{name}_rules"] = with_made_rules(table, np.random.default_rng(0))
    for name, table in sets.items():
        folder = options.output / ("held_out" if name in HELD_OUT else "tuning") / "weak"
        folder.mkdir(parents=True, exist_ok=True)
        table.sample(frac=1, random_state=0)[:MAX_ROWS].to_csv(folder / f"{name}.csv.gz", index=False)


if __name__ == "__main__":
    main()
