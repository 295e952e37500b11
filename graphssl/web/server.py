"""The server's socket and thread."""

import contextvars
import errno
import socket
import threading
from typing import Self

import uvicorn

from graphssl._utils.notes import Option
from graphssl.web.guard import Guard
from graphssl.web.live import Live
from graphssl.web.routes import make_app

HOST = "127.0.0.1"
# A browser keeps unsaved labels for each port, so a restart should get the same one as before.
USUAL_PORTS = range(8750, 8800)


class Server:
    """Serves the page on 127.0.0.1 within a `with` block. The page shows progress until `live` has a workbench.

    Args:
        live: What the page shows.
        port: The port, or 0 for any. By default, the first free one of `USUAL_PORTS`.
    """

    def __init__(self, live: Live, port: int | None = None) -> None:
        self._live, self._socket = live, _listen(port)
        self.port = self._socket.getsockname()[1]
        self._guard = Guard(make_app(live), self.port)
        settings = {"ws": "none", "lifespan": "off", "proxy_headers": False, "timeout_graceful_shutdown": 3}
        config = uvicorn.Config(self._guard, log_config=None, access_log=False, **settings)  # type: ignore[arg-type]
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=[self._server.run, [self._socket]], daemon=True
        )

    @property
    def address(self) -> str:
        """The address to give the user, with its token."""
        return f"http://{HOST}:{self.port}/?token={self._guard.token}"

    @property
    def launch_address(self) -> str:
        """An address that works once, to start a browser with."""
        return f"http://{HOST}:{self.port}/?token={self._guard.launch_token}"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.close()
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()


def _listen(port: int | None) -> socket.socket:
    for number in [*USUAL_PORTS, 0] if port is None else [port]:
        try:
            listening = socket.create_server((HOST, number))
        except OSError as error:
            if port is None:
                continue
            cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
            raise OSError(f"Port {port} {cause}. Give {Option('port')} another, or leave it out.") from None
        # Otherwise a small answer waits 40 ms for the acknowledgement of its headers.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listening
    raise OSError(f"No port of {HOST} is free.")
