"""Whether the log of labels loses any to kills or to a second process, and how long its calls take.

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
import pyarrow as pa

from graphssl.workbench.label_log import LabelLog, log_path
from graphssl.workbench.row_keys import RowKeys

PROCESSES = multiprocessing.get_context("fork")
ROWS_PER_ACTION = 3


def open_labeller(folder):
    """The object under test, which has `label({id: label}, by=)`."""
    return LabelLog(log_path(folder / "rows.csv"), "topic")


def present_labels(labeller):
    return {key: entry.label for key, entry in labeller.state().entries.items()}


def action(step):
    return {f"r{row}": f"class {step % 7}" for row in range(step * ROWS_PER_ACTION, (step + 1) * ROWS_PER_ACTION)}


def give_labels(folder, steps, acknowledged):
    labeller = open_labeller(folder)
    acknowledged.send(None)
    for step in steps:
        labeller.label(action(step), by="benchmark")
        acknowledged.send(step)


def start(folder, steps):
    receiver, sender = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=give_labels, args=(folder, steps, sender))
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


def kills(folder, n_kills=200):
    rng = np.random.default_rng(0)
    acknowledged, lost, partial, in_a_write = [], 0, 0, 0
    for _ in range(n_kills):
        # The step after the last acknowledged one may have been saved, so it is not used again.
        first = max(acknowledged, default=-2) + 2
        process, receiver = start(folder, count(first))
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        process.join()
        acknowledged += received(receiver)
        in_a_write += any(folder.glob("*-journal"))
        present = present_labels(open_labeller(folder))
        lost = max(lost, count_lost(present, acknowledged))
        partial += len(present) % ROWS_PER_ACTION != 0
    print(f"{n_kills} kills, after {in_a_write} of which a journal was left")
    print(f"{len(acknowledged) * ROWS_PER_ACTION} labels acknowledged, {lost} lost; {partial} actions half saved")


def together(folder, n_steps=1000):
    writers = [start(folder, range(first, n_steps, 2)) for first in (0, 1)]
    acknowledged = [step for _, receiver in writers for step in received(receiver)]
    for process, _ in writers:
        process.join()
    lost = count_lost(present_labels(open_labeller(folder)), acknowledged)
    print(f"Two processes: {len(acknowledged)} of {n_steps} actions acknowledged, {lost} labels lost")


def report(name, call, repeats=200):
    times = []
    for step in range(repeats):
        began = time.perf_counter()
        call(step)
        times.append(1000 * (time.perf_counter() - began))
    print(f"{name}: median {np.median(times):.2f} ms, 95th percentile {np.percentile(times, 95):.2f} ms")


def speed(folder, n_rows=1_000_000):
    labeller = open_labeller(folder)
    report("label, in a new log", lambda step: labeller.label({f"r{step}": "a"}, by="benchmark"))
    labeller.label({f"r{row}": "b" for row in range(n_rows)}, by="benchmark")
    report(f"label, after {n_rows:,} labels", lambda step: labeller.label({f"r{step}": "a"}, by="benchmark"))
    report("undo", lambda _: labeller.undo())

    rng = np.random.default_rng(0)
    columns = {f"x{at}": rng.normal(size=n_rows) for at in range(10)}
    table = pa.table({"id": [f"r{row}" for row in range(n_rows)], "kind": rng.choice(["a", "b"], n_rows), **columns})
    log = LabelLog(None, "topic")
    report(f"keys of {n_rows:,} rows, by id", lambda _: RowKeys(table, log, "id"), 3)
    report("by the content of 12 columns", lambda _: RowKeys(table, log), 3)


if __name__ == "__main__":
    commands = {command.__name__: command for command in (kills, together, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=commands)
    with tempfile.TemporaryDirectory() as temporary:
        commands[parser.parse_args().command](Path(temporary))
