from __future__ import annotations

import json
import os
import socket
import urllib.request
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from tuneplane._signals import outage

# The longest sandbox run, with its wait in the queue and its compilation, takes less than this.
_TIMEOUT_S = 4000
# The sandbox's default wait is short because verl retries. This client does not, so it asks to wait longer.
_QUEUE_TIMEOUT_S = "240"


def opener_for(url: str) -> urllib.request.OpenerDirector:
    """A proxy that is set for the outside world must not get what is meant for this machine."""
    is_local = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    return urllib.request.build_opener(urllib.request.ProxyHandler({} if is_local else None))


def endpoint_of(service: str) -> str | None:
    return os.environ.get(f"TUNEPLANE_JOB_{service.upper()}_ENDPOINT")


def call_service(service: str, path: str, body: dict[str, Any]) -> Any:
    """Calls the run's judge or sandbox. Any failure is an outage, unless the sandbox refused the arguments."""
    endpoint = endpoint_of(service)
    if not endpoint:
        raise outage(service, "there is none here")
    token = os.environ.get(f"TUNEPLANE_JOB_{service.upper()}_TOKEN")
    headers = {
        "content-type": "application/json",
        "authorization": f"Bearer {token}",
        "x-queue-timeout": _QUEUE_TIMEOUT_S,
    }
    request = urllib.request.Request(endpoint + path, json.dumps(body).encode(), headers)
    try:
        with opener_for(endpoint).open(request, timeout=_TIMEOUT_S) as reply:
            return json.load(reply)
    except HTTPError as error:
        said = _text_of(error)
        if service == "sandbox" and error.code in (413, 422):
            raise ValueError(f"The sandbox refused the request: {said}") from None
        raise outage(service, f"HTTP {error.code}: {said}") from None
    except Exception as error:
        is_timeout = isinstance(getattr(error, "reason", error), socket.timeout)
        raise outage(service, f"it did not answer within {_TIMEOUT_S:g} s" if is_timeout else repr(error)) from None


def _text_of(error: HTTPError) -> str:
    """Reading an error's body is a network call too. If it fails, the outage must still be recorded."""
    try:
        return error.read().decode(errors="replace")
    except Exception as failure:
        return repr(failure)
