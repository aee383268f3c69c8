from __future__ import annotations

import sys
import time

from tuneplane._client.api import Api, run_path
from tuneplane._client.errors import RunFailed, WaitTimeout
from tuneplane._client.shapes import EndedRun, Run

_FINAL_STATES = ("succeeded", "failed", "stopped")


def wait_with_steps(api: Api, run_id: str, deadline: float, log: bool) -> EndedRun:
    run = _until_ended(api, run_id, deadline, log)
    return {**run, "steps": [_until_ended(api, step, deadline, log) for step in run["follow_up_run_ids"]]}


def require_success(ended: EndedRun) -> None:
    for run in (ended, *ended["steps"]):
        if run["state"] == "succeeded":
            continue
        advice = f'Read its log with client.logs("{run["run_id"]}").'
        parts = [f"{run['run_id']} ({run['operation']}) {run['state']}.", run["reason"], advice]
        error = RunFailed(f"run_{run['state']}", " ".join(filter(None, parts)))
        error.run = run
        raise error


def read_log(api: Api, run_id: str, after: int | None, tail: int | None = None) -> tuple[str, int]:
    """What the log has after that place, and the place where it now ends."""
    texts = []
    while True:
        page = api.get(run_path(run_id, "/logs"), after=after, tail=tail if after is None else None)
        texts.append(page["text"])
        after = int(page["next"])
        if not page["more"]:
            return "".join(texts), after


def _until_ended(api: Api, run_id: str, deadline: float, log: bool) -> Run:
    started_at, after = time.monotonic(), 0
    while True:
        # The state turns final only after the last line is stored, so reading the log second misses none.
        run: Run = api.get(run_path(run_id))
        if log:
            text, after = read_log(api, run_id, after)
            sys.stdout.write(text)
            sys.stdout.flush()
        if retry := run.get("retried_by"):
            return _until_ended(api, retry, deadline, log)
        if run["state"] in _FINAL_STATES and not run.get("retry_pending"):
            return run
        if time.monotonic() >= deadline:
            raise WaitTimeout("timeout", f"{run_id} is still {run['state']}, and goes on. Wait again, or stop it.")
        api.pause((time.monotonic() - started_at) / 10)
