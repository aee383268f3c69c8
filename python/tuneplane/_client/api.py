"""Requests to the server's JSON API."""

from __future__ import annotations

import contextlib
import http.client
import ipaddress
import json
import logging
import math
import os
import re
import ssl
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from tuneplane._client.errors import AccessDenied, TrainplaneError, error_in
from tuneplane._client.failures import foreign_answer, unreachable
from tuneplane._client.login import Endpoint
from tuneplane._plain import plain

_SILENCE_S = 120
#: How long a server that has answered may then be away, as in a restart, or go on failing with an error of its own.
_PATIENCE_S = {"server_unreachable": 600.0, "internal": 30.0}
_LOG = logging.getLogger("tuneplane")


class Api:
    """The requests of one call to the client. They stop at ``deadline``, which is by ``time.monotonic``."""

    def __init__(self, endpoint: Callable[[], Endpoint], deadline: float = math.inf) -> None:
        self._endpoint = endpoint
        self._deadline = deadline
        # A wrong address fails at once, but a restart must not lose the pages that were read.
        self._has_answered = False

    def get(self, path: str, **query: object) -> Any:
        given = {key: _as_text(value) for key, value in query.items() if value is not None}
        failing_since: dict[str, float] = {}
        while True:
            try:
                reply = self._send("GET", f"{path}?{urlencode(given)}" if given else path)
            except TrainplaneError as error:
                now = time.monotonic()
                if not self._has_answered or error.code not in _PATIENCE_S:
                    raise
                is_first = not failing_since
                lasted = now - failing_since.setdefault(error.code, now)
                if now >= self._deadline or lasted > _PATIENCE_S[error.code]:
                    raise
                if is_first:
                    _LOG.warning("%s Jobs are not affected. Waiting for it.", error.message)
                self.pause(lasted / 4)
            else:
                self._has_answered = True
                return reply

    def post(self, path: str) -> Any:
        return self._send("POST", path)

    def pages(self, path: str, size: int, limit: int | None, **query: object) -> Iterator[dict[str, Any]]:
        """Every row, or the first ``limit``. The server may cut a page short, so only an empty one shows the end."""
        after, left = 0, math.inf if limit is None else limit
        while left > 0 and (rows := self.get(path, **query, after=after, limit=int(min(size, left)))):
            yield from rows
            after, left = rows[-1]["seq"], left - len(rows)

    def pause(self, seconds: float) -> None:
        time.sleep(max(0, min(max(seconds, 0.1), 2, self._deadline - time.monotonic())))

    def _send(self, method: str, path: str) -> Any:
        url, token = self._endpoint()
        headers = {"accept": "*/*", "user-agent": "trainplane-python"}
        if token:
            headers["authorization"] = f"Bearer {token}"
        if method == "POST":
            headers["content-type"] = "application/json"
        request = urllib.request.Request(url + path, b"{}" if method == "POST" else None, headers, method=method)
        # Even at the deadline, the server gets time to say that the run has ended.
        timeout = min(_SILENCE_S, max(self._deadline - time.monotonic(), 2))
        try:
            with _opener(url).open(request, timeout=timeout) as response:
                status, content, location = response.status, response.read(), response.headers["location"]
        except (OSError, http.client.HTTPException) as error:
            raise unreachable(url, getattr(error, "reason", error)) from None
        foreign = foreign_answer(url, status, content, location)
        try:
            reply = json.loads(content)
        except ValueError:
            raise foreign from None
        if 200 <= status < 300:
            return reply
        refusal = error_in(reply, is_refusal=status < 500) or foreign
        if refusal.code != "unauthenticated":
            raise refusal
        # This client may have been given a server that ``tp`` knows nothing of.
        raise AccessDenied(refusal.code, refusal.message.replace('"tp login"', f'"tp login --server {url}"'))


def run_path(run_id: str, rest: str = "") -> str:
    return f"/api/runs/{quote(run_id, safe='')}{rest}"


def _as_text(value: object) -> str:
    value = plain(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _opener(url: str) -> urllib.request.OpenerDirector:
    """It has no handler for redirects, which could carry the token to another host."""
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    opener = urllib.request.OpenerDirector()
    if proxy and not _is_direct(parts.hostname or "", proxies):
        opener.add_handler(urllib.request.ProxyHandler({parts.scheme: proxy}))
    opener.add_handler(urllib.request.HTTPHandler())
    if parts.scheme == "https" or proxy:
        opener.add_handler(urllib.request.HTTPSHandler(context=_trust(os.environ.get("NODE_EXTRA_CA_CERTS"))))
    opener.add_handler(urllib.request.UnknownHandler())
    return opener


def _is_direct(host: str, proxies: Mapping[str, str]) -> bool:
    """A proxy's loopback is not ours. ``urllib`` knows the names in NO_PROXY, but not its ranges."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".") == "localhost"
    for entry in re.split(r"[,\s]+", proxies.get("no", "")):
        with contextlib.suppress(ValueError):
            if address in ipaddress.ip_network(entry, strict=False):
                return True
    return address.is_loopback or address.is_unspecified


@cache
def _trust(extra_certificates: str | None) -> ssl.SSLContext:
    """A server whose certificate ``tp`` was told to trust is trusted here too."""
    context = ssl.create_default_context()
    if extra_certificates and os.path.isfile(extra_certificates):
        context.load_verify_locations(extra_certificates)
    return context
