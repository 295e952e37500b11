"""Each guard of the local server."""

import base64
import io
import pickle

import numpy as np
import pandas as pd
import psutil
import pytest
from served_page import Client, serving, write_fruit

from graphssl.encoding.pretrained.image_model import ImageModel
from graphssl.web.guard import MOST_BYTES
from graphssl.web.live import Live
from graphssl.web.server import Server

EVERY_KIND = [
    ("GET", "/"),
    ("GET", "/app.js"),
    ("POST", "/api/state"),
    ("GET", "/picture/x/0/0/small"),
    ("GET", "/export/0"),
]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(write_fruit(tmp_path_factory.mktemp("guard"))) as client:
        yield client


def test_it_listens_on_the_loopback_address_alone(client):
    own = [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in own if each.laddr.port == client.port] == ["127.0.0.1"]


def test_the_token_is_exchanged_for_a_cookie_that_scripts_cannot_read(client):
    token = client.address.split("token=")[1]
    response = client.request("GET", f"/?token={token}", Cookie="")
    cookie = response.headers["Set-Cookie"]
    assert (response.status, response.headers["Location"]) == (303, "/")
    assert {"httponly", "samesite=lax"} <= set(cookie.lower().split("; "))
    assert len(token) >= 32
    assert token not in cookie


@pytest.mark.parametrize(("method", "path"), [*EVERY_KIND, ("GET", "/?token=wrong"), ("GET", "/?token=%C3%A9")])
@pytest.mark.parametrize("value", [None, "", "wrong", "é"])
def test_nothing_is_served_without_the_cookie(client, method, path, value):
    cookie = "" if value is None else f"graphssl-{client.port}={value}"
    response = client.request(method, path, Cookie=cookie)
    assert response.status == 403
    assert "Set-Cookie" not in response.headers


def test_the_address_for_the_browsers_command_line_works_once(client):
    path = "/?" + client.server.launch_address.split("?")[1]
    assert [client.request("GET", path, Cookie="").status for _ in range(2)] == [303, 403]


def test_another_servers_token_and_cookie_are_refused(client):
    with Server(Live("other", "other.csv"), 0) as server:
        secret = Client(server.address).cookie.split("=", 1)[1]
        assert client.request("GET", "/", Cookie=f"graphssl-{client.port}={secret}").status == 403
        assert client.request("GET", "/?" + server.address.split("?")[1], Cookie="").status == 403


@pytest.mark.parametrize(("method", "path"), EVERY_KIND)
@pytest.mark.parametrize("host", ["site.invalid", "127.0.0.1.invalid:80", "localhost.invalid", ""])
def test_another_host_name_is_refused(client, method, path, host):
    assert client.request(method, path, Host=host).status == 403


@pytest.mark.parametrize("origin", ["http://site.invalid", "null", "http://127.0.0.1:1", "http://["])
def test_another_origin_is_refused(client, origin):
    response = client.request("POST", "/api/task", '{"task": "tags"}', Origin=origin)
    assert response.status == 403
    assert not [name for name in response.headers if name.lower().startswith("access-control")]
    assert client.ask("state")["task"] == "classes"


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_another_site_may_link_to_the_page_but_load_nothing(client, site):
    statuses = [client.request(*each, Sec_Fetch_Site=site).status for each in EVERY_KIND]
    assert statuses == [200, 403, 403, 403, 403]


def test_its_own_origin_is_let_in_under_both_names(client):
    for host in f"127.0.0.1:{client.port}", f"localhost:{client.port}":
        assert client.request("POST", "/api/state", "{}", Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize(("method", "path"), EVERY_KIND)
def test_every_response_has_a_strict_policy(client, method, path):
    headers = client.request(method, path).headers
    policy = dict(part.split(maxsplit=1) for part in headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) <= {"'none'", "'self'", "'script'"}
    assert headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize("header", [{"Content_Length": str(MOST_BYTES + 1)}, {"Transfer_Encoding": "chunked"}])
def test_a_large_request_is_refused_unread(client, header):
    assert client.request("POST", "/api/label", **header).status == 413


@pytest.mark.parametrize("body", [pickle.dumps({"after": 1}), b"[" * 100_000, b"[1]", b"\xff", b""])
def test_a_request_that_is_no_json_object_is_refused(client, body):
    assert client.request("POST", "/api/search", body).status == 400


@pytest.mark.parametrize("name", ["_once", "__init__", "view", "nothing"])
def test_only_the_pages_requests_are_answered(client, name):
    assert client.request("POST", f"/api/{name}", "{}").status == 400


@pytest.mark.parametrize(
    "path", ["/../guard.py", "/%2e%2e/guard.py", "/vendor/../../guard.py", "/export/..%2ffruit.csv"]
)
def test_no_file_but_the_pages_own_is_served(client, path):
    assert client.request("GET", path).status == 404


def test_a_picture_is_served_by_its_row_and_drawn_again(tmp_path, monkeypatch):
    image = pytest.importorskip("PIL.Image")
    monkeypatch.setattr(ImageModel, "is_installed", lambda *_: True)
    monkeypatch.setattr(ImageModel, "__init__", lambda model, *_: vars(model).update(width=3, name="toy"))
    monkeypatch.setattr(ImageModel, "embed", lambda _, paths: np.random.default_rng(0).random((len(paths), 3), "f"))
    for row in range(6):
        image.new("RGB", (40, 20), (40 * row, 0, 0)).save(tmp_path / f"{row}.png")
    with open(tmp_path / "5.png", "ab") as file:
        file.write(b"<script>")
    pd.DataFrame({"photo": [f"{row}.png" for row in range(6)]}).to_csv(tmp_path / "photos.csv", index=False)
    with serving(tmp_path / "photos.csv", images="photo") as client:
        edition = client.ask("state")["edition"]
        response = client.request("GET", f"/picture/{edition}/5/0/large")
        picture = image.open(io.BytesIO(response.content))
        assert (picture.format, picture.size) == ("JPEG", (40, 20))
        assert picture.getpixel((5, 5)) == pytest.approx((200, 0, 0), abs=3)
        assert b"<script>" not in response.content
        named = base64.urlsafe_b64encode(bytes(tmp_path / "1.png")).decode()
        for path in f"{edition}/6/0/large", f"{edition}/0/1/large", "old/0/0/large", f"{edition}/{named}/0/large":
            assert client.request("GET", f"/picture/{path}").status == 404
