"""Keeping other web sites away from a server that has no login."""

import ipaddress
import socket
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

_OWN_PAGES = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
    "frame-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# A report holds users' text, so it runs apart from our pages and may fetch nothing.
REPORT_POLICY = (
    "sandbox allow-scripts allow-modals; default-src 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'self'"
)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def guard(app: Flask, host: str) -> None:
    """Refuse foreign Host headers and cross-site posts to a server that listens on `host`."""

    @app.before_request
    def refuse_strangers() -> None:
        if not _is_ours(_part("//" + request.host, "hostname"), host):
            abort(400, "This server does not answer to that name.")
        if request.method not in ("GET", "HEAD") and _is_cross_site():
            abort(403, "This server takes forms from its own pages only.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", _OWN_PAGES)
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response


def _is_ours(asked: str, host: str) -> bool:
    """Whether a Host header means this server. Other names are refused, against DNS rebinding."""
    if is_loopback(asked):
        return True
    if is_loopback(host):
        return False
    return bool(_address(asked)) or asked in (host.lower(), socket.gethostname().lower())


def _is_cross_site() -> bool:
    """Browsers say where a post comes from. A post without these headers is no browser's."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    origin = request.headers.get("Origin") or request.referrer
    return origin is not None and _part(origin, "netloc") != request.host


def _part(url: str, part: str) -> str:
    try:
        return getattr(urlsplit(url), part) or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
