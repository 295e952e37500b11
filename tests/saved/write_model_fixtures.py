"""Writes a model of each task in the present format, with its results. Never rewrite those of a released format.

Run it as `PYTHONPATH=tests GRAPHSSL_TEXT_MODEL=none python tests/saved/write_model_fixtures.py`.
"""

from pathlib import Path

from saved_helpers import customers, first, fit

import graphssl
from graphssl.saved.archive import FORMAT

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format_{FORMAT}")
    folder.mkdir()
    (table, truths), new = customers(30, seed=0), customers(12, seed=1)[0]
    new.loc[0, "spend"], new.loc[1, "plan"], new.loc[2, "message"] = 900, "gold", None
    new.assign(place=new["place"].map(lambda vector: str(vector.tolist()))).to_csv(folder / "rows.csv", index=False)
    for task, truth in truths.items():
        # One file has every kind of column, and the others stay small.
        columns = table if task == "classes" else table.drop(columns="message")
        graphssl.save_model(fit(task, columns, first(truth, 15)), folder / f"{task}.graphssl")
        results = graphssl.load_model(folder / f"{task}.graphssl").results(new, probabilities=True)
        results.to_csv(folder / f"{task}.csv", index=False)
