"""A saved model beside a new fit on both files, and its size, speed and memory."""

import argparse
import tempfile
import time
import warnings
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score

import graphssl
from benchmarks.common import in_fresh_process, print_table
from benchmarks.tables.sets import TARGETS

MOST_ROWS, FEWEST_LABELS, LABELS_A_CLASS = 3000, 100, 5
NUMBERS = {"ames": "Sale_Price", "attrition": "MonthlyIncome", "sacramento": "price", "weather": "temp_max"}


def data_sets(folder, scratch):
    """The kind, name, rows, labels and encoder of each set in the folder."""
    words = graphssl.TableEncoder(text_model=None)
    for path in sorted(folder.glob("tables/*.csv.gz")):
        name, table = path.name.partition(".")[0], pd.read_csv(path)
        for kind, target in ("tables", TARGETS.get(name, "label")), ("numbers", NUMBERS.get(name)):
            if target:
                yield kind, name, table.drop(columns=target), table[target], words
    for path in sorted(folder.glob("vectors/*.npz")):
        with np.load(path) as stored:
            yield "vectors", path.stem, pd.DataFrame(stored["X"]), pd.Series(stored["y"]), None
    for path in sorted(folder.glob("text/*.csv.gz")):
        name, table = path.name.partition(".")[0], pd.read_csv(path, keep_default_na=False)
        if "tags" in table:
            yield "tags", name, table[["text"]], table["tags"].replace("", "no tags"), graphssl.TableEncoder()
        else:
            yield "words", name, table[["text"]], table["label"], words
            yield "texts", name, table[["text"]], table["label"], graphssl.TableEncoder()
    for path in sorted(folder.glob("images/*.zip")):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(scratch / path.stem)
        files = sorted(file for file in (scratch / path.stem).rglob("*") if file.is_file())
        table, labels = pd.DataFrame({"path": list(map(str, files))}), pd.Series([file.parent.name for file in files])
        yield "pictures", path.stem, table, labels, graphssl.TableEncoder(images=["path"])


def calibration_error(confidence, is_right):
    """The mean gap between confidence and accuracy in ten groups of equal size, in points."""
    groups = np.array_split(np.argsort(confidence), 10)
    return 100 * np.mean([abs(confidence[rows].mean() - is_right[rows].mean()) for rows in groups])


def micro_f1(predicted, truth):
    sets = [[set(cell.split(";")) - {"no tags"} for cell in cells] for cells in (predicted, truth)]
    return 2 * sum(len(a & b) for a, b in zip(*sets, strict=True)) / sum(len(tags) for each in sets for tags in each)


def trial(kind, table, truth, encoder, seed, path):
    """Two thirds of the rows are the old file, which has the labels. The new file's rows are scored."""
    rows = np.random.default_rng(seed).permutation(len(table))[:MOST_ROWS]
    X, truth = table.iloc[rows].reset_index(drop=True), truth.to_numpy(object)[rows]
    X, n_old = X.to_numpy(float) if kind == "vectors" else X, 2 * len(rows) // 3
    per_class = {"numbers": 0, "tags": 300}.get(kind, LABELS_A_CLASS * len(set(truth)))
    y = np.where(np.arange(len(rows)) < min(max(FEWEST_LABELS, per_class), n_old // 3), truth, None)

    def fit(X, y):
        if kind == "numbers":
            return graphssl.AutoGraphRegressor(encoder=encoder).fit(X, y)
        return graphssl.AutoGraphClassifier(encoder=encoder, task="tags" if kind == "tags" else "classes").fit(X, y)

    full = fit(X[:n_old], y[:n_old])
    graphssl.save_model(full, path)
    model, both, new, truth = graphssl.load_model(path), fit(X, y).to_frame()[n_old:], X[n_old:], truth[n_old:]
    saved, anew, results = model.predict(new), both["predicted"].to_numpy(), model.results(new)
    answers = {"new fit": anew, "full model": full.predict(new), "saved": saved}
    found = {"unfamiliar": 100 * results["unfamiliar"].mean(), "drift": 100 * bool(model.drift(new))}
    if kind == "numbers":
        found |= {name: 100 * np.abs(each - truth).sum() / np.abs(anew - truth).sum() for name, each in answers.items()}
        low, high = model.predict_interval(new).T
        return found | {"covered": 100 * np.mean((low <= truth) & (truth <= high))}
    score = micro_f1 if kind == "tags" else accuracy_score
    found |= {name: 100 * score(each.tolist(), truth.tolist()) for name, each in answers.items()}
    found["stated agreement"] = 100 * (1 - model.difference_)
    found["agreement"] = 100 * score(saved.tolist(), answers["full model"].tolist())
    for name, predicted, frame in ("new fit's ECE", anew, both), ("saved ECE", saved, results):
        is_right = [set(str(a).split(";")) == set(str(b).split(";")) for a, b in zip(predicted, truth, strict=True)]
        found[name] = calibration_error(frame["confidence"].to_numpy(), np.array(is_right))
    return found


def accuracy(arguments, scratch):
    found = []
    for folder in arguments.data:
        for kind, name, table, truth, encoder in data_sets(folder, scratch):
            if kind in (arguments.kinds or [kind]) and name in (arguments.sets or [name]):
                trials = [trial(kind, table, truth, encoder, seed, scratch / "m") for seed in range(arguments.draws)]
                found.append({"kind": kind, "set": name, **pd.DataFrame(trials).mean()})
                print(
                    *(f"{value:.1f}" if isinstance(value, float) else value for value in found[-1].values()), flush=True
                )
    table = pd.DataFrame(found)
    # For numbers the score is an error.
    table["loss"] = (table["new fit"] - table["saved"]) * np.where(table["kind"] == "numbers", -1, 1)
    groups = table.groupby("kind", sort=False)
    means = groups.mean(numeric_only=True).assign(sets=groups.size(), worst=groups["loss"].max())
    means["over 1"] = groups["loss"].agg(lambda losses: (losses > 1).sum())
    print_table(["", *means.columns], means.round(1).fillna("").itertuples())


def predict_file(model, file, out):
    loaded, started = graphssl.load_model(model), time.process_time()
    return graphssl.predict_file(loaded, file, out).n_rows / (time.process_time() - started)


def repeated(table, n_rows):
    """So many of the rows, with some noise in the measurements so that none repeats."""
    rng = np.random.default_rng(0)
    drawn = table.iloc[rng.integers(len(table), size=n_rows)].reset_index(drop=True)
    for name in drawn.select_dtypes(float):
        drawn[name] = (drawn[name] * rng.normal(1, 0.02, n_rows)).round(3)
    return drawn


def cost(arguments, scratch):
    """Times are CPU time. Run it with one thread."""
    folder, path, rows = arguments.data[0], scratch / "m", []
    sets = {name: ("tables", TARGETS[name]) for name in ("churn", "spam", "ames")} | {"clinc150": ("text", "label")}
    for name, (kind, target) in sets.items():
        table = pd.read_csv(folder / kind / f"{name}.csv.gz")
        table = repeated(table, 20_000) if kind == "tables" else table[["text", target]].sample(20_000, random_state=0)
        X, y = table.drop(columns=target), np.where(np.arange(len(table)) < 1000, table[target], None)
        fitted = graphssl.AutoGraphClassifier(encoder=graphssl.TableEncoder(text_model=None)).fit(X, y)
        seconds = cpu_seconds(graphssl.save_model, fitted, path)
        model, new = graphssl.load_model(path), repeated(X, 200_000) if kind == "tables" else X
        one = np.median([cpu_seconds(model.predict, new[at : at + 1]) for at in range(200)])
        speed = len(new) / cpu_seconds(model.predict, new)
        rows.append(
            [
                name,
                X.shape[1],
                f"{path.stat().st_size / 1e6:.2f}",
                f"{seconds:.0f}",
                f"{speed:,.0f}",
                f"{1000 * one:.1f}",
            ]
        )
        if name == "churn":
            streamed = X
            path.rename(scratch / "churn")
    print_table(["Set", "Columns", "File (MB)", "Saving (s)", "Rows a second", "One row (ms)"], rows)
    writers = {
        "csv": partial(pd.DataFrame.to_csv, index=False),
        "csv.gz": partial(pd.DataFrame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}),
        "parquet": pd.DataFrame.to_parquet,
        "jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    }
    rows = []
    for suffix, write in writers.items():
        rows.append([suffix])
        for n_rows in (100_000, 300_000) if suffix == "jsonl" else (700_000, 2_000_000):
            write(repeated(streamed, n_rows), file := scratch / f"new.{suffix}")
            out = scratch / f"out.{suffix.removesuffix('.gz')}"
            speed, peak = in_fresh_process(predict_file, scratch / "churn", file, out)
            rows[-1].append(f"{1000 * peak:.0f} MB for {n_rows:,} rows")
        rows[-1].append(f"{speed:,.0f}")
    print_table(["File", "Peak memory", "Peak memory", "Rows a second"], rows)


def cpu_seconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "cost"])
    parser.add_argument("data", type=Path, nargs="+", help="folders with tables/, vectors/, text/ and images/")
    parser.add_argument("--kinds", nargs="+", help="only these, such as tables or texts")
    parser.add_argument("--sets", nargs="+", help="only these, such as churn")
    parser.add_argument("--draws", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        globals()[arguments.part](arguments, Path(scratch))


if __name__ == "__main__":
    main()
