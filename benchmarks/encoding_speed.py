"""The time from a file to its labels for texts, pictures, many classes and workbooks, each beside what it is held to.

Each contender is a fresh process with an empty cache of vectors, and its time includes its imports. The data folder is
that of `benchmarks.text_and_images`.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import argument_parser, draw_per_class, print_table
from benchmarks.text_and_images import read
from graphssl.encoding.pretrained.image_model import DEFAULT_IMAGE_MODEL
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL

GRAPHSSL = "from graphssl.cli import main; main()"
LIBRARY = "import sys, pandas, PIL.Image, sentence_transformers as s; cells = pandas.read_csv('in.csv').iloc[:, 0]; "
PLAIN_TEXTS = LIBRARY + "s.SentenceTransformer(sys.argv[1]).encode(cells.tolist(), prompt='query: ')"
PLAIN_PICTURES = LIBRARY + "s.SentenceTransformer(sys.argv[1]).encode([PIL.Image.open(p).copy() for p in cells])"


def seconds(folder, code, *arguments):
    """The wall-clock and CPU seconds of a Python process."""
    with tempfile.TemporaryDirectory() as cache:
        before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        settings = os.environ | {"GRAPHSSL_CACHE": cache}
        done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=folder, env=settings, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return np.array([time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before])


def label(folder, *options, ending="csv"):
    return seconds(folder, GRAPHSSL, "label", f"in.{ending}", "--target", "label", "--out", f"out.{ending}", *options)


def prepare(folder, table, per_class=5):
    """Write the table with a few of its labels. Returns it, and a function that gives the last output's accuracy."""
    truth = table.label.to_numpy()
    enough = np.flatnonzero(table.groupby("label").label.transform("size") >= per_class)
    given = np.isin(np.arange(len(truth)), enough[draw_per_class(truth[enough], per_class, np.random.default_rng(0))])
    table = table.assign(label=table.label.where(given))
    table.to_csv(folder / "in.csv", index=False)
    return table, lambda: f"{100 * (pd.read_csv(folder / 'out.csv').predicted == truth)[~given].mean():.1f}"


def intents(data, n_rows):
    table = pd.concat([read(data, name) for name in ("banking77", "clinc150")])
    table = table[table.label.isin(table.label[table.shot5 == 1])].drop_duplicates("text")
    return table.sample(min(n_rows, len(table)), random_state=0)[["text", "label"]]


def texts(data, folder, scale):
    table, accuracy = prepare(folder, intents(data, int(20_000 * scale)))
    own = label(folder, "--text-model", DEFAULT_TEXT_MODEL)
    return len(table), own, seconds(folder, PLAIN_TEXTS, DEFAULT_TEXT_MODEL), accuracy()


def pictures(data, folder, scale):
    with zipfile.ZipFile(data / "images" / "cifar10.zip") as archive:
        archive.extractall(folder)
    paths = pd.Series(sorted(folder.rglob("*.jpg"))).sample(frac=min(scale, 1), random_state=0)
    table, accuracy = prepare(folder, pd.DataFrame({"path": paths, "label": [path.parent.name for path in paths]}))
    own = label(folder, "--images", "path")
    return len(table), own, seconds(folder, PLAIN_PICTURES, DEFAULT_IMAGE_MODEL), accuracy()


def classes(data, folder, scale):
    table, accuracy = prepare(folder, intents(data, int(32_000 * scale)))
    own, own_accuracy = label(folder, "--text-model", "none", "--builder", "knn"), accuracy()
    return len(table), own, label(folder, "--text-model", "none"), f"{own_accuracy} and {accuracy()}"


def workbook(data, folder, scale):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=int(50_000 * scale))
    table = pd.DataFrame(rng.normal(size=(len(truth), 8)) + rng.normal(size=(4, 8))[truth], columns=list("abcdefgh"))
    table = table.round(3).assign(city=rng.choice(["Oslo", "Rome", "Lima"], len(truth)), label=[f"c{c}" for c in truth])
    table, accuracy = prepare(folder, table, per_class=50)
    table.to_excel(folder / "in.xlsx", index=False)
    return len(table), label(folder, ending="xlsx"), label(folder), accuracy()


PARTS = {
    "texts": (texts, "sentence-transformers' `encode`"),
    "pictures": (pictures, "sentence-transformers' `encode`"),
    "classes": (classes, "the automatic classifier"),
    "workbook": (workbook, "CSV to CSV"),
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="the share of each part's rows to use")
    options, rows = parser.parse_args(), []
    for name in options.parts:
        run, other = PARTS[name]
        with tempfile.TemporaryDirectory() as folder:
            n_rows, own, others, accuracy = run(options.data.resolve(), Path(folder), options.scale)
        times = [f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}" for ours, theirs in zip(own, others, strict=True)]
        rows.append([name, f"{n_rows:,}", other, *times, accuracy])
    print_table(["Part", "Rows", "Against", "Wall-clock seconds", "CPU seconds", "Accuracy, %"], rows)


if __name__ == "__main__":
    main()
