"""`graphssl label` on a folder of Parquet files, against one process on the same rows in one file.

The rows are generated a part at a time, in a temporary folder. Linux only.
"""

import argparse
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from benchmarks.common import print_table

PART_ROWS, N_LABELS, N_CLASSES, N_COLUMNS, N_DIMENSIONS = 250_000, 500, 5, 12, 6
RUNS = ["file", "folder", "workers", "killed"]


def parts(n_rows, seed):
    """Each class is three overlapping clouds, bent into more columns. A column of categories leans toward the class."""
    rng = np.random.default_rng(seed)
    centers = 1.6 * rng.normal(size=(3 * N_CLASSES, N_DIMENSIONS))
    axes = rng.normal(size=(N_DIMENSIONS, N_COLUMNS)) / N_DIMENSIONS**0.5
    names, regions = pa.array([f"class {at}" for at in range(N_CLASSES)]), pa.array(list("abcdefgh"))
    labelled = rng.choice(n_rows, N_LABELS, replace=False)
    for start in range(0, n_rows, PART_ROWS):
        size = min(PART_ROWS, n_rows - start)
        cloud = rng.integers(len(centers), size=size)
        flat = (centers[cloud] + rng.normal(size=(size, N_DIMENSIONS))) @ axes
        values = (flat + np.sin(flat[:, ::-1]) + 0.1 * rng.normal(size=flat.shape)).astype(np.float32)
        truth = names.take(cloud % N_CLASSES)
        region = regions.take(np.where(rng.random(size) < 0.2, cloud % N_CLASSES, rng.integers(8, size=size)))
        label = pc.if_else(np.isin(start + np.arange(size), labelled), truth, None)
        columns = {f"x{at}": column for at, column in enumerate(values.T)}
        yield pa.table(columns | {"region": region, "truth": truth, "label": label})


def write(place, n_rows, seed, as_file):
    (place / "parts").mkdir()
    writer = None
    for at, part in enumerate(parts(n_rows, seed)):
        pq.write_table(part, place / "parts" / f"{at}.parquet", use_dictionary=["region", "truth", "label"])
        if as_file:
            writer = writer or pq.ParquetWriter(place / "whole.parquet", part.schema, use_dictionary=False)
            writer.write_table(part)
    if writer:
        writer.close()


def run(arguments, place, kills):
    """The seconds, the CPU seconds of all processes, and the largest one's peak in GB."""
    start, peaks, used = time.perf_counter(), {}, {}
    with (place / "said.txt").open("w") as said:
        process = psutil.Popen([sys.executable, "-m", "graphssl.cli", "label", *map(str, arguments)], stderr=said)
        while process.poll() is None:
            with suppress(psutil.Error, OSError, TypeError):
                family = [process, *process.children(recursive=True)]
                for each in family:
                    peaks[each.pid] = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{each.pid}/status").read_text())[1])
                    used[each.pid] = sum(each.cpu_times()[:2])
                # A worker that has an unfinished part open.
                for each in family[1:] if kills else ():
                    if kills and any(
                        Path(file.path).parent.name.startswith(".graphssl-") for file in each.open_files()
                    ):
                        each.kill()
                        kills = False
            time.sleep(0.25)
    if process.returncode or kills:
        raise SystemExit("No worker was caught at work." if kills else (place / "said.txt").read_text())
    return time.perf_counter() - start, sum(used.values()), max(peaks.values()) * 1024 / 1e9


def error_percent(path):
    n_wrong = n_rows = 0
    for batch in ds.dataset(path).to_batches(["truth", "predicted"], filter=ds.field("label").is_null()):
        n_wrong += pc.sum(pc.not_equal(batch["truth"], batch["predicted"]), min_count=0).as_py()
        n_rows += len(batch)
    return 100 * n_wrong / n_rows


def measure(place, n_rows, options):
    write(place, n_rows, options.seed, "file" in options.runs)
    manifests = set()
    for name in options.runs:
        source, out = ("whole.parquet", "out.parquet") if name == "file" else ("parts", "out")
        arguments = [place / source, "--target", "label", "--ignore", "truth", "--out", place / out]
        arguments += ["--workers", options.workers] if name in ("workers", "killed") else []
        arguments += ["--builder", options.builder] if options.builder else []
        seconds, cpu, peak = run(arguments, place, kills=name == "killed")
        estimate = re.search(r"Estimated error: (.*?\))", (place / "said.txt").read_text())[1]
        if name != "file":
            manifests.add((place / out / "_graphssl.json").read_text())
        same = "" if name == "file" else "yes" if len(manifests) == 1 else "NO"
        figures = f"{seconds:.0f}", f"{cpu:.0f}", f"{peak:.2f}", f"{error_percent(place / out):.2f}%"
        yield [f"{n_rows:,}", name, *figures, estimate, same]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000_000])
    parser.add_argument(
        "--runs",
        nargs="+",
        choices=RUNS,
        default=["file", "workers"],
        help="One process on one file, one process on the folder, the workers, or the workers with one killed.",
    )
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--builder", help="Without it, the automatic classifier is used.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    header = ["Rows", "Run", "Seconds", "CPU seconds", "Largest process, GB", "Error", "Estimated", "Same parts"]
    for n_rows in options.rows:
        with tempfile.TemporaryDirectory() as place:
            print_table(header, list(measure(Path(place), n_rows, options)))


if __name__ == "__main__":
    main()
