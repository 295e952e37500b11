"""Time and memory beside the peers, from 70,000 to ten million rows. Each contender runs in a fresh process."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import contenders, large_data, speed_data
from benchmarks.common import argument_parser, in_fresh_process, load, print_table

FORMATS = {
    "seconds": ".2f",
    "ratio": ".1f",
    "GB": ".2f",
    "error": ".1f",
    "recall": ".3f",
    "residual": ".1e",
    "again": ".2f",
    "update": ".2f",
    "pickle": ".1f",
}
SIZES = (100_000, 300_000, 1_000_000)


def measure(function, *arguments, runs=3):
    """The run with the median time."""
    results = [in_fresh_process(function, *arguments) for _ in range(runs)]
    result, gigabytes = sorted(results, key=lambda run: run[0].get("seconds"))[runs // 2]
    return result | {"GB": gigabytes}


def report(title, results):
    """Print the results, with each time as a multiple of the first."""
    print(title)
    first = next(iter(results.values()))["seconds"]
    results = {name: result | {"ratio": result["seconds"] / first} for name, result in results.items()}
    columns = [column for column in FORMATS if any(column in result for result in results.values())]
    rows = [
        [name, *(format(result[column], FORMATS[column]) if column in result else "" for column in columns)]
        for name, result in results.items()
    ]
    print_table(["", *columns], rows)


def features_to_labels(options, scratch, mnist):
    draws = [speed_data.draw(np.load(mnist / "truth.npy"), 10, seed) for seed in range(5)]
    results = {}
    for name, solver in ("knn with harmonic", "harmonic"), ("GraphClassifier", "matern"):
        results[name] = measure(contenders.ours, mnist, solver)
        results[name]["error"] = in_fresh_process(contenders.our_errors, mnist, solver, draws)[0]
    peer = measure(contenders.graphlearning_methods, mnist, draws, runs=1)
    results |= {f"graphlearning {method}": peer[method] | {"GB": peer["GB"]} for method in ("laplace", "poisson")}
    results["scikit-learn LabelSpreading"] = measure(contenders.label_spreading, mnist, draws, runs=1)
    report("MNIST, features to labels; error is the mean of five draws", results)
    added = measure(contenders.ours, mnist, "matern", True, runs=1)["added seconds"]
    print(f"Calibrated probabilities add {added:.1f} s to GraphClassifier.\n")


def dense(options, scratch, mnist):
    for build in large_data.DENSE:
        X, truth = load(options.large, build.__name__)
        path = speed_data.save(scratch / build.__name__, X.astype(np.float32), truth, per_class=10)
        results = {"GraphClassifier": measure(contenders.ours, path, "matern")}
        # Its Poisson solver takes minutes on Shuttle, and on the pictures as long as Laplace.
        peer = measure(contenders.graphlearning_methods, path, [np.load(path / "y.npy")], ["laplace"], runs=1)
        results["graphlearning laplace"] = peer["laplace"] | {"GB": peer["GB"]}
        report(f"{build.__name__}, {X.shape[0]:,} × {X.shape[1]:,}, features to labels", results)


def sparse_growth(options, scratch, mnist):
    sets = {
        "WordNet's glosses": speed_data.glosses(options.large),
        "Generated documents": speed_data.documents(150_000),
    }
    for name, (X, truth) in sets.items():
        results = {}
        for n_rows in (15_000, 150_000):
            path = speed_data.save(scratch / f"{name}{n_rows}", X[:n_rows], truth[:n_rows], per_class=3)
            results[f"{n_rows:,} rows"] = measure(contenders.ours, path, "matern", runs=1)
        if options.sparse_peers:
            results["search='exact'"] = measure(contenders.ours, path, "matern", False, "exact", runs=1)
            results["our search alone"] = measure(contenders.our_search, path, "cosine", runs=1)
            results["sparse_dot_topn, search only"] = measure(contenders.top_products, path, runs=1)
            results["pynndescent, search only"] = in_fresh_process(contenders.nn_descent, path, "cosine")[0][1]
        report(f"{name}, TF-IDF, GraphClassifier", results)


def automatic(options, scratch, mnist):
    X, truth = speed_data.mnist(options.data)
    rows = np.random.default_rng(0).permutation(len(X))[:2000]
    sets = {
        "2,000 rows of MNIST": (speed_data.save(scratch / "few", X[rows], truth[rows], per_class=10), 3),
        "MNIST": (mnist, 3),
        "A table of 200,000 × 20": (speed_data.save(scratch / "table", *speed_data.table(), per_class=25), 1),
    }
    for name, (path, runs) in sets.items():
        checkouts = {"AutoGraphClassifier": None} | (
            {"the baseline": options.baseline.resolve()} if options.baseline else {}
        )
        report(name, {key: measure(contenders.automatic, path, folder, runs=runs) for key, folder in checkouts.items()})
    for name, n_draws in ("2,000 rows of MNIST", 10), ("MNIST", 3):
        path = sets[name][0]
        draws = [speed_data.draw(np.load(path / "truth.npy"), 10, seed) for seed in range(n_draws)]
        updated, fresh = in_fresh_process(contenders.update_errors, path, draws)[0]
        print(f"{name}, ten more labels, {n_draws} draws: {updated:.2f}% after update, {fresh:.2f}% after fit.\n")


def other_inputs(options, scratch, mnist):
    """`update` and pickles, on the tasks and the kinds of features that the baseline is not timed on."""
    (X, truth), (table, classes) = speed_data.mnist(options.data), speed_data.table(5000)
    digits = speed_data.save(scratch / "digits", X[:2000], truth[:2000], per_class=10)
    sets = {
        "Numbers": (digits, "numbers"),
        "Tags": (digits, "tags"),
        "Six columns": (speed_data.save(scratch / "narrow", table[:, :6], classes, per_class=25), "classes"),
        "Sparse": (speed_data.save(scratch / "sparse", *speed_data.documents(5000, 20_000), per_class=10), "classes"),
    }
    report(
        "Other inputs", {name: measure(contenders.automatic, path, None, task) for name, (path, task) in sets.items()}
    )


def steps(options, scratch, mnist):
    """The automatic fit on either side of the sizes at which costly candidates, and the exact search, drop out."""
    X, truth = speed_data.mnist(options.data)
    results = {}
    for n_rows, n_labels in (
        (10_000, 100),
        (10_001, 100),
        (10_000, 1000),
        (10_000, 1010),
        (10_000, 1500),
        (10_001, 1510),
        (15_000, 100),
        (15_001, 100),
    ):
        path = speed_data.save(scratch / f"{n_rows}_{n_labels}", X[:n_rows], truth[:n_rows], n_labels // 10)
        results[f"{n_rows:,} rows, {n_labels:,} labels"] = measure(contenders.ours, path, "auto", runs=1)
    report("AutoGraphClassifier on MNIST", results)


def start_up(options, scratch, mnist):
    command = ["-m", "graphssl.cli", "label", "examples/wine.csv", "--target", "cultivar", "--id", "id", "--out"]
    commands = {
        "importing": ["-c", "import sklearn, pandas, pyarrow"],
        "the README's example": [*command, scratch / "a.csv"],
    }

    # pip compiles an installed package, but Python may be set not to write bytecode in a checkout.
    for package in ("graphssl", "graphssl_builders"):
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)

    def seconds(arguments, **environment):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment)
        return time.perf_counter() - start

    times = np.median([list(map(seconds, commands.values())) for _ in range(5)], axis=0)
    results = {name: {"seconds": each} for name, each in zip(commands, times, strict=True)}
    first = seconds([*command, scratch / "b.csv"], NUMBA_CACHE_DIR=str(scratch / "no loops yet"))
    report("From start to finish", results | {"the same, first after an install": {"seconds": first}})


def search(options, scratch, mnist):
    results = {
        "graphssl": measure(contenders.our_search, mnist),
        "faiss HNSW": measure(contenders.faiss_hnsw, mnist, runs=1),
    }
    first, later = in_fresh_process(contenders.nn_descent, mnist)[0]
    report("MNIST, the search alone", results | {"pynndescent, first call": first, "pynndescent, later": later})


def solve(options, scratch, mnist):
    in_fresh_process(contenders.save_graph, mnist)
    libraries = ("graphssl", "graphlearning")
    report(
        "MNIST, the harmonic solve alone",
        {name: measure(contenders.harmonic_solve, mnist, name) for name in libraries},
    )


def surface(options, scratch, mnist):
    path = speed_data.save(scratch / "surface", *speed_data.surface(), per_class=5)
    for solver in ("matern", "harmonic"):
        results = {
            "MNIST": measure(contenders.ours, mnist, solver),
            "surface": measure(contenders.ours, path, solver),
        }
        report(f"200,000 points on a surface with ten labels, {solver}", results)


def dask(options, scratch, mnist):
    results = {"one process": measure(contenders.ours, mnist, "matern")}
    report(
        "MNIST on Dask",
        results | {"two workers, four chunks": in_fresh_process(contenders.ours_on_dask, mnist, 4)[0]},
    )


def growth(options, scratch, mnist):
    X, truth = speed_data.shifted_mnist(options.data)
    series = {"GraphClassifier": {}, "faiss HNSW, search only": {}}
    for n_rows in SIZES:
        path = speed_data.save(scratch / str(n_rows), X[:n_rows], truth[:n_rows], per_class=100)
        series["GraphClassifier"][n_rows] = measure(contenders.ours, path, "matern", runs=1)
        series["faiss HNSW, search only"][n_rows] = measure(contenders.faiss_hnsw, path, runs=1)
    report(
        "Shifted MNIST, 64 columns",
        {f"{name}, {n:,} rows": runs[n] for name, runs in series.items() for n in runs},
    )
    plot_growth(series, options.picture)
    report("The same million rows", {"AutoGraphClassifier": measure(contenders.ours, path, "auto", True, runs=1)})


def ten_million(options, scratch, mnist):
    results = {}
    for n_rows in (1_000_000, 10_000_000):
        path = speed_data.save_clouds(scratch / f"clouds{n_rows}", n_rows)
        results[f"GraphClassifier, {n_rows:,} rows"] = measure(contenders.ours, path, "matern", True, runs=1)
    report("Ten classes in 12 dimensions, 32 columns; the memory includes the probabilities", results)


def plot_growth(series, picture):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, key, label in zip(figure.subplots(1, 2), ("seconds", "GB"), ("Seconds", "Peak memory, GB"), strict=True):
        for name, runs in series.items():
            axes.plot([n / 1000 for n in runs], [run[key] for run in runs.values()], marker="o", label=name)
        axes.set(xlabel="Thousands of rows", ylabel=label, xlim=(0, None), ylim=(0, None))
    figure.axes[0].legend()
    figure.savefig(picture, dpi=100)


PARTS = {
    part.__name__: part
    for part in (
        features_to_labels,
        dense,
        sparse_growth,
        automatic,
        other_inputs,
        steps,
        start_up,
        search,
        solve,
        surface,
        dask,
        growth,
        ten_million,
    )
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--picture", type=Path, default=Path("docs/images/growth.png"))
    parser.add_argument("--baseline", type=Path, help="a checkout of another commit, to compare the automatic fit with")
    parser.add_argument("--large", type=Path, default=Path("large"), help="the output of benchmarks.large_data")
    parser.add_argument("--sparse-peers", action="store_true", help="add the exact search and peers to sparse_growth")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        mnist = speed_data.save(Path(scratch) / "mnist", *speed_data.mnist(options.data), per_class=10)
        for part in options.parts:
            PARTS[part](options, Path(scratch), mnist)


if __name__ == "__main__":
    main()
