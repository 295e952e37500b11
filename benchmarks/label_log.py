"""Whether a workbench loses labels to kills or to a second process, and how long its calls take.

python benchmarks/label_log.py kills
python benchmarks/label_log.py together
python benchmarks/label_log.py speed
"""

import argparse
import multiprocessing
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import graphssl
from graphssl.workbench.label_log import LabelLog
from graphssl.workbench.log_file import log_path

PROCESSES = multiprocessing.get_context("fork")
ROWS_PER_ACTION = 3


def make_table(folder, n_rows):
    """Rows in seven groups, with an id, five numbers and no label."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_rows, 5)) + rng.normal(0, 4, (7, 5))[np.arange(n_rows) // ROWS_PER_ACTION % 7]
    table = pd.DataFrame(points).add_prefix("x").assign(id=[f"r{row}" for row in range(n_rows)])
    table.to_parquet(folder / "rows.parquet")


def open_workbench(folder, id="id"):
    return graphssl.Workbench(folder / "rows.parquet", target="topic", id=id, builder="knn")


def action(step):
    return {f"r{row}": f"class {step % 7}" for row in range(step * ROWS_PER_ACTION, (step + 1) * ROWS_PER_ACTION)}


def give_labels(work, steps, acknowledged):
    acknowledged.send(None)
    for step in steps:
        work.label(action(step), by="benchmark")
        acknowledged.send(step)


def start(work, steps):
    """A process that labels through its own copy of the workbench."""
    receiver, sender = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=give_labels, args=(work, steps, sender))
    process.start()
    sender.close()
    receiver.recv()
    return process, receiver


def received(receiver):
    steps = []
    try:
        while True:
            steps.append(receiver.recv())
    except EOFError:
        return steps


def count_lost(present, steps):
    return sum(present.get(key) != label for step in steps for key, label in action(step).items())


def kills(folder, n_kills=200, n_rows=1_000_000):
    make_table(folder, n_rows)
    work, rng = open_workbench(folder), np.random.default_rng(0)
    acknowledged, lost, partial, in_a_write = [], 0, 0, 0
    for _ in range(n_kills):
        # The step after the last acknowledged one may have been saved, so it is not used again.
        first = max(acknowledged, default=-2) + 2
        process, receiver = start(work, count(first))
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        process.join()
        acknowledged += received(receiver)
        in_a_write += any(folder.glob("*-journal"))
        entries = LabelLog(log_path(folder / "rows.parquet"), "topic").state().entries
        present = {key.partition(":")[2]: entry.label for key, entry in entries.items()}
        lost = max(lost, count_lost(present, acknowledged))
        partial += len(present) % ROWS_PER_ACTION != 0
    lost = max(lost, count_lost(open_workbench(folder).labels().to_dict(), acknowledged))
    print(f"{n_kills} kills, after {in_a_write} of which a journal was left")
    print(f"{len(acknowledged) * ROWS_PER_ACTION} labels acknowledged, {lost} lost; {partial} actions half saved")


def together(folder, n_steps=1000, n_rows=1_000_000):
    make_table(folder, n_rows)
    work = open_workbench(folder)
    writers = [start(work, range(first, n_steps, 2)) for first in (0, 1)]
    acknowledged = [step for _, receiver in writers for step in received(receiver)]
    for process, _ in writers:
        process.join()
    lost = count_lost(work.labels().to_dict(), acknowledged)
    print(f"Two processes: {len(acknowledged)} of {n_steps} actions acknowledged, {lost} labels lost")


def timed(call, *arguments):
    """The call's result, and its milliseconds."""
    began = time.perf_counter()
    return call(*arguments), 1000 * (time.perf_counter() - began)


def speed(folder, n_rows=1_000_000):
    make_table(folder, n_rows)
    for id in ("id", None):
        log_path(folder / "rows.parquet").unlink(missing_ok=True)
        work, opening = timed(open_workbench, folder, id)
        times = [timed(work.label, {f"r{row}": f"class {row % 7}"})[1] for row in range(0, n_rows, n_rows // 200)]
        print(
            f"Rows known by {id or 'content'}: opening {opening / 1000:.1f} s; first label {times[0]:.1f} ms, "
            f"median {np.median(times):.1f} ms, 95th percentile {np.percentile(times, 95):.1f} ms"
        )


if __name__ == "__main__":
    commands = {command.__name__: command for command in (kills, together, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=commands)
    with tempfile.TemporaryDirectory() as temporary:
        commands[parser.parse_args().command](Path(temporary))
