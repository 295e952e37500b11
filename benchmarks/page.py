"""Times the labelling page in chromium, with a simulated user who knows each row's class.

python benchmarks/page.py TABLE --truth COLUMN [--labels 100] [--pause 1] [-- options of graphssl serve]
python benchmarks/page.py --generate 1000000
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import sync_playwright
from sklearn.datasets import make_classification

TITLES = {"row": "The next row", "saved": "Saved", "guess": "Predictions follow", "model": "The model is updated"}

# From each Enter to the frame after the next row is drawn, and to the news that the model has that label.
WATCH = """async () => {
  const { server } = await import("./state/server.js");
  const { outbox } = await import("./state/outbox.js");
  const times = (window.times = { row: [], saved: [], guess: [], model: [] });
  let unsaved = [], unguessed = [], unmodelled = [];
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    const row = document.querySelector(".labeller").dataset.row;
    const look = () => {
      const shown = document.querySelector(".labeller")?.dataset.row ?? row;
      if (shown === row) requestAnimationFrame(look);
      else setTimeout(() => times.row.push(performance.now() - event.timeStamp));
    };
    requestAnimationFrame(look);
    setTimeout(() => {
      const press = { at: event.timeStamp, decision: outbox.get().made.at(-1) };
      unsaved.push(press);
      if (server.get().has_model) for (const presses of [unguessed, unmodelled]) presses.push(press);
    });
  }, true);
  const without = (presses, isDone, list) => presses.filter((press) => {
    if (isDone(press.decision)) list.push(performance.now() - press.at);
    return !isDone(press.decision);
  });
  outbox.watch(() => { unsaved = without(unsaved, ({ event }) => event, times.saved); });
  server.watch(() => {
    unguessed = without(unguessed, ({ event }) => event <= server.get().guessed, times.guess);
    unmodelled = without(unmodelled, ({ event }) => event <= server.get().modelled, times.model);
  });
  window.isCaughtUp = () => !unmodelled.length && server.get().has_model && !server.get().is_fitting;
}"""

# The time between frames while the map is zoomed in and out.
ZOOM = """async () => {
  const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect(), times = [];
  const where = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2, cancelable: true };
  for (let step = 0, last = performance.now(); step < 120; step++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: step < 60 ? -20 : 20, ...where }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - last);
    last = performance.now();
  }
  return times;
}"""


def spread(milliseconds):
    median, high, worst = np.percentile(milliseconds, [50, 95, 100])
    return f"median {median:,.0f} ms, 95th percentile {high:,.0f} ms, worst {worst:,.0f} ms"


def wait_for(page, expression):
    while not page.evaluate(f"() => {expression}"):
        time.sleep(0.2)


def measure(path, truth, arguments, browser):
    command = [sys.executable, "-m", "graphssl.cli", "serve", path, "--target", "given", "--no-browser", "--port", "0"]
    page, start = browser.new_page(), time.perf_counter()
    page.set_default_timeout(3_600_000)
    with subprocess.Popen([*command, *arguments.options], stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline())
            page.wait_for_selector("main > *")
            print(f"The page is open after {time.perf_counter() - start:.1f} s")
            page.wait_for_selector(".labeller")
            print(f"The first row is shown after {time.perf_counter() - start:.1f} s")
            page.evaluate(WATCH)
            for done in range(1, arguments.labels + 1):
                name = truth[int(page.locator(".labeller").get_attribute("data-row"))]
                page.get_by_role("combobox").fill(name)
                time.sleep(arguments.pause)
                page.keyboard.press("Shift+Enter")
                if done % (arguments.labels // 10) == 0:
                    heap = page.evaluate("() => (gc(), performance.memory.usedJSHeapSize)")
                    used = psutil.Process(process.pid).memory_info().rss
                    print(f"  {done:,} labels: server {used / 1e6:,.0f} MB, page {heap / 1e6:.1f} MB", flush=True)
            wait_for(page, "isCaughtUp()")
            times = page.evaluate("() => times")
            for key, title in TITLES.items():
                print(f"{title}: {spread(times[key])}" if times[key] else f"{title}: only after the last label")
            page.get_by_role("link", name="Explore").click()
            page.wait_for_selector("canvas")
            print(f"A frame of the map: {spread(page.evaluate(ZOOM))}")
        finally:
            process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", help="A CSV file with the class of every row.")
    parser.add_argument("options", nargs="*", help="Further options of graphssl serve, after --.")
    parser.add_argument("--truth", help="Its column of classes.")
    parser.add_argument("--drop", nargs="*", default=[], help="Columns to leave out.")
    parser.add_argument("--generate", type=int, metavar="ROWS", help="Make a table of 20 columns and 5 classes.")
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--pause", type=float, default=1.0, help="The seconds that the user takes for a row.")
    arguments = parser.parse_intermixed_args()
    if arguments.generate:
        X, y = make_classification(arguments.generate, n_informative=8, n_classes=5, class_sep=2, random_state=0)
        table, truth = pd.DataFrame(X.round(3)).add_prefix("x"), [f"class {code}" for code in y]
    else:
        table = pd.read_csv(arguments.table).drop(columns=arguments.drop)
        truth = table.pop(arguments.truth).astype(str).tolist()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        flags = ["--js-flags=--expose-gc", "--enable-precise-memory-info"]
        measure(path, truth, arguments, driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags))


if __name__ == "__main__":
    main()
