"""Tells our own episode server from a stock OpenEnv service, and readies the client for the one that it finds."""

from __future__ import annotations

import http.client
import json
import os
import threading
from typing import Any

from tuneplane._connection import RequestRefused, request, stand_ins

_lock = threading.Lock()


def remote_settings(url: str) -> dict[str, Any] | None:
    """What the manifest says about playing this URL, if it is the job's ``openenv-remote`` environment."""
    settings = os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_REMOTE")
    is_jobs = url == os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_URL")
    return dict(json.loads(settings)) if settings and is_jobs else None


def connect(url: str, settings: dict[str, Any] | None) -> dict[str, Any]:
    """Gives the state, in our protocol's terms."""
    try:
        state: dict[str, Any] = request(url, "state")
    except (RequestRefused, http.client.HTTPException):
        # A stock server has no such route in production mode, and many environments fail it before a reset.
        if settings is None:
            raise
        state = {}
    if not {"split", "num_tasks", "dialogue"} <= state.keys():
        translate(url, settings)
        return dict(request(url, "state"))
    if settings and state["split"] != settings["split"]:
        raise RuntimeError(
            f"This job needs the {settings['split']} split, and the remote service serves the {state['split']} split. "
            'Correct the environment\'s "url".'
        )
    return state


def translate(url: str, settings: dict[str, Any] | None) -> None:
    """The translator is made on first use in each process, as its sockets and its thread do not survive a fork."""
    made: dict[int, Any] = {}

    def translator() -> Any:
        from tuneplane._remote.translator import Translator

        with _lock:
            if os.getpid() not in made:
                made[os.getpid()] = Translator(url, settings or {"split": "train"})
        return made[os.getpid()]

    stand_ins.setdefault(url, translator)
