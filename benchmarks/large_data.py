"""Build the large public sets of the speed benchmark. Nothing was tuned on them.

docs/results/speed.md has the credits, and the commands that get the sources.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

EMBEDDED_ROWS = 50_000


def fashion(sources):
    def read(name, header):
        paths = [sources / f"usr/share/datasets/fashion-mnist/{part}-{name}-ubyte.gz" for part in ("train", "t10k")]
        return np.concatenate([np.frombuffer(gzip.decompress(p.read_bytes()), np.uint8, offset=header) for p in paths])

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def cifar10(sources):
    from PIL import Image

    paths = sorted((sources / "CIFAR-10-images").glob("*/*/*.jpg"))
    return np.array([np.ravel(Image.open(path)) for path in paths]), [path.parent.name for path in paths]


def shuttle(sources):
    import rdata

    table = rdata.read_rda(sources / "usr/lib/R/site-library/mlbench/data/Shuttle.rda")["Shuttle"]
    return scale(table.drop(columns="Class")), table["Class"]


def glosses(sources):
    """WordNet's definitions and examples in random order, each with the topic of its lexicographer file."""
    rows = [
        (line.split()[1], text.strip(' "'))
        for path in sorted((sources / "usr/share/wordnet").glob("data.*"))
        for line in path.read_text("latin-1").splitlines()
        if not line.startswith(" ")
        for text in line.partition("|")[2].split('; "')
    ]
    return pd.DataFrame(rows, columns=["label", "text"]).drop_duplicates("text").sample(frac=1, random_state=0)


def embedded_glosses(sources):
    from sentence_transformers import SentenceTransformer

    table = glosses(sources)[:EMBEDDED_ROWS]
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    return model.encode(table["text"].tolist(), batch_size=128), table["label"]


DENSE = (fashion, cifar10, shuttle, embedded_glosses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the folder of the cloned repository and the unpacked packages")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    glosses(options.sources).to_csv(options.output / "glosses.csv", index=False)
    for build in DENSE:
        X, classes = build(options.sources)
        np.savez(options.output / build.__name__, X=X, y=np.unique(classes, return_inverse=True)[1])
        print(build.__name__, X.shape, flush=True)


if __name__ == "__main__":
    main()
