"""Serving the page until it is stopped."""

import logging
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import waitress

from wearcast.app.web.pages import MOST_BYTES, create_app
from wearcast.app.web.uploads import Workspaces
from wearcast.core.errors import InputError


def serve(host: str, port: int, ready: Callable[[str], None]) -> None:
    """Call `ready` with the page's address, and serve. Every upload is deleted at the end."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    for name in ("SIGTERM", "SIGHUP"):  # Closing the terminal must clean up as Ctrl-C does.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with (
        _listen(host, port) as listener,
        tempfile.TemporaryDirectory(prefix="wearcast-", ignore_cleanup_errors=True) as folder,
    ):
        workspaces = Workspaces(Path(folder))
        threading.Thread(target=_keep_tidy, args=(workspaces,), daemon=True).start()
        server = waitress.create_server(
            create_app(workspaces, host),
            sockets=[listener],
            threads=8,
            max_request_body_size=2 * MOST_BYTES,  # Below this, our own page explains the limit.
        )
        shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        ready(f"http://{shown}:{listener.getsockname()[1]}/")
        server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            "Pass another --port (0 takes any free one) or --host."
        ) from error


def _keep_tidy(workspaces: Workspaces) -> None:
    while True:
        time.sleep(60)
        workspaces.close_idle()
