"""A server for the tests of the page, in this process or as the command, and a client for its requests."""

import http.client
import json
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

import graphssl
from graphssl.web.desk import Desk
from graphssl.web.live import Live
from graphssl.web.server import Server

KINDS = np.array(["apple", "pear", "plum"])


def write_fruit(folder, n_rows=120, n_labelled=0, **columns):
    """Three far clusters. Row i has the id f{i} and the kind KINDS[i % 3]."""
    codes, rng = np.arange(n_rows) % 3, np.random.default_rng(0)
    table = pd.DataFrame((10 * np.eye(3)[codes] + rng.normal(size=(n_rows, 3))).round(3), columns=["a", "b", "c"])
    table.insert(0, "id", [f"f{row}" for row in range(n_rows)])
    if n_labelled:
        table["kind"] = np.where(np.arange(n_rows) < n_labelled, KINDS[codes], "")
    table.assign(**columns).to_csv(path := folder / "fruit.csv", index=False)
    return path


@contextmanager
def serving(path, target="kind", port=0, **options):
    live = Live("table", path.name)
    with Server(live, port) as server:
        live.desk = Desk(live, graphssl.Workbench(path, target, **{"builder": "knn"} | options), "tester")
        yield Client(server.address, server)


@contextmanager
def running(path, *options, port=0):
    """The process of `graphssl serve`, and the address that it printed."""
    command = [sys.executable, "-m", "graphssl.cli", "serve", path, "--no-browser", "--port", str(port), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


class RefusedError(Exception):
    pass


class Client:
    def __init__(self, address, server=None):
        self.address, self.server, self.port, self.cookie = address, server, urlsplit(address).port, ""
        self.cookie = self.request("GET", "/?" + urlsplit(address).query).headers["Set-Cookie"].split(";")[0]

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in ({"Cookie": self.cookie} | headers).items()}
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def ask(self, question, **body):
        response = self.request("POST", f"/api/{question}", json.dumps(body))
        if response.status != 200:
            raise RefusedError(f"{response.status} {response.content.decode()}")
        return json.loads(response.content)

    def until(self, holds):
        """The first state of which this holds."""
        state, end = self.ask("state"), time.monotonic() + 60
        while not (state["phase"] == "ready" and holds(state)):
            assert time.monotonic() < end, state
            state = self.ask("state", after=state["revision"])
        return state

    def decide(self, path, **body):
        edition = self.until(bool)["edition"]
        return self.ask(path, **{"key": str(uuid.uuid4()), "edition": edition} | body)["event"]

    def label(self, labels, why="chosen", **body):
        return self.decide("label", rows=list(labels), labels=list(labels.values()), why=why, **body)

    def modelled(self, version=0):
        return self.until(lambda state: state["has_model"] and state["modelled"] >= version)
