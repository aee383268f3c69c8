"""Appends records to a spool on disk, from which a thread ships them.

A batch is numbered by its position in the spool, and the server answers with the position that it has stored up to.
In a job the runner ships the same file again at the end, so a killed process loses nothing and repeats nothing.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import tempfile
import threading
import time
import urllib.request
import uuid
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from tuneplane._reporting.quietly import complain
from tuneplane._service import opener_for

_BATCH_BYTES = 256 * 1024
_MAX_RECORD_BYTES = 16 * 1024 * 1024
_PAUSE_S = 1.0
_FLUSH_TIMEOUT_S = 10.0


class Sender:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self._name = uuid.uuid4().hex
        self._url = f"{os.environ['TUNEPLANE_JOB_ENDPOINT'].rstrip('/')}/reports"
        self._token = os.environ["TUNEPLANE_JOB_TOKEN"]
        folder = os.path.join(os.environ.get("TUNEPLANE_RUN_DIR", os.devnull), "work", ".tuneplane", "reports")
        self._runner_delivers = os.access(folder, os.W_OK)
        self._path = os.path.join(folder if self._runner_delivers else tempfile.gettempdir(), f"{self._name}.spool")
        self._spool = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        if not self._runner_delivers:
            os.unlink(self._path)
        self._http = opener_for(self._url)
        self._position = 0
        self._full_types: list[str] = []
        self._failed_at = 0.0
        self._is_mid_record = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._keep_shipping, name="tuneplane.report", daemon=True)
        self._thread.start()

    def append(self, record: dict[str, Any]) -> None:
        if record["type"] in self._full_types:
            raise ValueError(f"the run has reached its limit on {record['type']} records")
        line = f"{json.dumps(record, separators=(',', ':'))}\n".encode()
        if len(line) > _MAX_RECORD_BYTES:
            raise ValueError("a record is larger than 16 MiB")
        if self._is_mid_record:
            line = b"\n" + line
        self._is_mid_record = os.write(self._spool, line) < len(line)
        if self._is_mid_record:
            raise OSError("the disk is full")

    def flush(self) -> None:
        began = time.monotonic()
        self._wake.set()
        while self._position < os.fstat(self._spool).st_size and self._thread.is_alive():
            if self._runner_delivers and self._failed_at > began:
                return
            if time.monotonic() > began + _FLUSH_TIMEOUT_S:
                if not self._runner_delivers:
                    complain("the server cannot be reached")
                return
            time.sleep(0.01)

    def _keep_shipping(self) -> None:
        while True:
            self._wake.wait(_PAUSE_S)
            self._wake.clear()
            try:
                while self._ship_batch():
                    pass
            except Exception as error:
                self._failed_at = time.monotonic()
                if _is_token_refused(error):
                    return complain("the job's token is no longer valid")

    def _ship_batch(self) -> bool:
        start = self._position
        content = os.pread(self._spool, _BATCH_BYTES, start)
        if content and b"\n" not in content:
            content = os.pread(self._spool, _MAX_RECORD_BYTES, start)
        length = content.rfind(b"\n")
        if length < 0:
            return False
        batch = {
            "sender": self._name,
            "start": start,
            "end": start + length + 1,
            "lines": content[:length].decode().split("\n"),
        }
        headers = {"content-type": "application/json", "authorization": f"Bearer {self._token}"}
        with self._http.open(
            urllib.request.Request(self._url, json.dumps(batch).encode(), headers), timeout=30
        ) as reply:
            receipt = json.load(reply)
        self._position, self._full_types = int(receipt["position"]), receipt.get("full", [])
        return self._position != start


def _is_token_refused(error: Exception) -> bool:
    """A proxy's own 401 says nothing about the token, and may be mended while the job runs."""
    try:
        return isinstance(error, HTTPError) and error.code == 401 and b'"unauthenticated"' in error.read(4096)
    except (OSError, HTTPException):
        return False


_sender: Sender | None = None


def current_sender() -> Sender:
    """A forked child gets its own, as the parent's thread does not come along. Two made in a race both deliver."""
    global _sender
    if _sender is None or _sender.pid != os.getpid():
        _sender = Sender()
        atexit.register(_flush_at_exit, _sender)
    return _sender


def flush_sender() -> None:
    if _sender is not None and _sender.pid == os.getpid():
        _sender.flush()


def _flush_at_exit(sender: Sender) -> None:
    with contextlib.suppress(Exception):
        if sender.pid == os.getpid():
            sender.flush()
