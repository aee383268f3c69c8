from __future__ import annotations

import json
import os
import urllib.request
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from tuneplane._signals import outage

_TIMEOUT_S = 4000
# The sandbox's own limit suits verl, which tries again. Waiting one's turn is better than faulting.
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
        said = error.read().decode(errors="replace")
        if service == "sandbox" and error.code in (413, 422):
            raise ValueError(f"The sandbox refused the request: {said}") from None
        raise outage(service, f"HTTP {error.code}: {said}") from None
    except Exception as error:
        raise outage(service, repr(error)) from None
