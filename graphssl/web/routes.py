"""The server's addresses: the page's files, its requests, pictures and exports."""

import asyncio
import json
import mimetypes
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from graphssl.web.live import Live, describe_failure

if TYPE_CHECKING:
    from graphssl.web.desk import Desk

_PICTURE_SIDES = {"small": 256, "large": 1024}


def make_app(live: Live) -> Starlette:
    # Windows may have registered other types, and a browser then refuses the scripts.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    routes = [
        Route("/api/state", partial(_state, live), methods=["POST"]),
        Route("/api/{name}", partial(_answer, live), methods=["POST"]),
        Route("/picture/{edition}/{row:int}/{at:int}/{size}", partial(_picture, live)),
        Route("/export/{number:int}", partial(_export, live)),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes)


async def _state(live: Live, request: Request) -> Response:
    """Hold the request until there is news since the revision `after`, or progress to show."""
    after, news = (await _body(request)).get("after"), asyncio.Event()
    listener = partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)
    live.on_news.add(listener)
    try:
        if after == live.revision and not live.is_closed:
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), 10 if live.desk and not live.desk.is_busy else 0.5)
    finally:
        live.on_news.discard(listener)
    return _as_json(live.state())


async def _answer(live: Live, request: Request) -> Response:
    body = await _body(request)
    if body.pop("table", live.table) != live.table:
        raise HTTPException(409, "This server shows another table.")
    return _as_json(await _run(live, lambda desk: desk.answer(request.path_params["name"], body)))


async def _picture(live: Live, request: Request) -> Response:
    edition, row, at, size = request.path_params.values()
    content = size in _PICTURE_SIDES and await _run(
        live, lambda desk: desk.picture(edition, row, at, _PICTURE_SIDES[size])
    )
    if not content:
        raise HTTPException(404, "There is no such picture.")
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


async def _export(live: Live, request: Request) -> Response:
    path = live.desk and live.desk.exports.get(request.path_params["number"])
    if not (path and path.is_file()):
        raise HTTPException(404, "There is no such export.")
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


def _as_json(answer: Any) -> Response:
    """JSON has no NaN or infinity, so those become null."""
    return JSONResponse(json.loads(json.dumps(answer), parse_constant=lambda _: None))


async def _body(request: Request) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(body := await request.json(), dict):
            return body
    raise HTTPException(400, "The request is not a JSON object.")


async def _run(live: Live, work: Callable[["Desk"], Any]) -> Any:
    """Do the work in a thread. Status 400 says that it is refused, and 503 that it may succeed later."""
    if live.desk is None:
        raise HTTPException(503, live.failure or "The table is still being opened.")
    try:
        with live.reporting():
            return await run_in_threadpool(work, live.desk)
    except Exception as error:
        raise HTTPException(503 if isinstance(error, OSError | MemoryError) else 400, describe_failure(error)) from None
