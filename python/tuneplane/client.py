"""Submits runs and reads them, from a script or a notebook outside any job::

    import pandas, tuneplane

    client = tuneplane.Client()
    run = client.wait(client.submit("my-agent", environment="sums", then="eval"))
    print(client.report(run)["score"])
    episodes = pandas.DataFrame(client.episodes(run))

Each list is of flat rows, and has all of them, however many pages that takes.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args, overload
from urllib.parse import quote

from tuneplane._client import rows
from tuneplane._client.api import Api, run_path
from tuneplane._client.curves import reward_rows
from tuneplane._client.errors import (
    AccessDenied,
    NotFound,
    ProgramNotFound,
    Refused,
    RunFailed,
    ServerUnreachable,
    TrainplaneError,
    TrainplaneWarning,
    WaitTimeout,
)
from tuneplane._client.login import find_endpoint, overridden
from tuneplane._client.options import (
    EpisodeFilters,
    EvaluateOptions,
    ExportOptions,
    RolloutOptions,
    RunLike,
    SubmitOptions,
    TaskFilters,
    as_flags,
    grid_flags,
    id_of,
    require_known,
)
from tuneplane._client.program import run_tp, warn_of_other_python
from tuneplane._client.shapes import (
    BreakdownRow,
    Comparison,
    EndedRun,
    EpisodeRow,
    MetricRow,
    Operation,
    ReportRow,
    RewardRow,
    Run,
    RunRow,
    RunState,
    StoppedSweep,
    Sweep,
    TaskRow,
)
from tuneplane._client.waiting import read_log, require_success, wait_with_steps

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "AccessDenied",
    "BreakdownRow",
    "Client",
    "Comparison",
    "EndedRun",
    "EpisodeFilters",
    "EpisodeRow",
    "EvaluateOptions",
    "ExportOptions",
    "MetricRow",
    "NotFound",
    "ProgramNotFound",
    "Refused",
    "ReportRow",
    "RewardRow",
    "RolloutOptions",
    "Run",
    "RunFailed",
    "RunRow",
    "ServerUnreachable",
    "StoppedSweep",
    "SubmitOptions",
    "Sweep",
    "TaskFilters",
    "TaskRow",
    "TrainplaneError",
    "TrainplaneWarning",
    "WaitTimeout",
]

_RUNS_PAGE = 500
_ROWS_PAGE = 10_000
_PAGE_BYTES = 8 * 2**20


class Client:
    """It finds the server and the token as ``tp`` does, at each call, and starts the embedded server if need be.

    ``server``, ``token`` and ``home`` stand for the variables TUNEPLANE_SERVER, TUNEPLANE_TOKEN and TUNEPLANE_HOME.
    ``project`` is the folder to submit from, by default the working one. ``tp`` is the command that starts ``tp``.
    """

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        project: str | os.PathLike[str] | None = None,
        tp: str | os.PathLike[str] | Sequence[str] | None = None,
    ) -> None:
        given = {"SERVER": server, "TOKEN": token, "HOME": home and str(Path(home).expanduser().absolute())}
        self._given = {f"TUNEPLANE_{name}": str(value) for name, value in given.items() if value}
        self._project = Path(project).expanduser().absolute() if project else None
        self._tp = [os.fspath(tp)] if isinstance(tp, (str, os.PathLike)) else tp

    def submit(self, experiment: str | os.PathLike[str], **options: Unpack[SubmitOptions]) -> Run:
        """Queues a training run. The options are the flags of ``tp submit``, with "_" for "-"."""
        return cast(Run, self._submit(["submit"], experiment, options, SubmitOptions))

    def preview(self, experiment: str | os.PathLike[str], **options: Unpack[SubmitOptions]) -> dict[str, Any]:
        """The spec, variables and files that ``submit`` would come to. It is refused as that would be."""
        return dict(self._submit(["submit", "--dry-run"], experiment, options, SubmitOptions))

    def sweep(
        self, experiment: str | os.PathLike[str], grid: Mapping[str, Iterable[object]], **options: Unpack[SubmitOptions]
    ) -> Sweep:
        """Queues a training run for each combination in ``grid``, such as ``{"learning_rate": [1e-5, 3e-5]}``."""
        return cast(Sweep, self._submit(["sweep", *grid_flags(grid)], experiment, options, SubmitOptions))

    def evaluate(self, experiment: str | os.PathLike[str] | None = None, **options: Unpack[EvaluateOptions]) -> Run:
        """Queues an evaluation of an experiment, or with ``model_url`` of an endpoint, as ``tp eval`` does."""
        return cast(Run, self._submit(["eval"], experiment, options, EvaluateOptions))

    def rollout(self, **options: Unpack[RolloutOptions]) -> Run:
        """Queues a run that plays ``environment``'s training tasks with ``model`` at ``model_url``."""
        return cast(Run, self._submit(["rollout"], None, options, RolloutOptions))

    def export(self, experiment: str | os.PathLike[str], **options: Unpack[ExportOptions]) -> Run:
        """Queues an experiment's export step."""
        return cast(Run, self._submit(["export"], experiment, options, ExportOptions))

    def wait(self, run: RunLike, *, timeout: float | None = None, check: bool = True, log: bool = False) -> EndedRun:
        """Gives the run once it and its ``then`` steps have ended. It waits through a restart of the server.

        It raises ``WaitTimeout`` after ``timeout`` seconds, and with ``check`` it raises ``RunFailed`` unless all
        succeeded. ``log`` prints the log as it comes. Neither a timeout nor an interrupt stops the run.
        """
        return self.wait_all([run], timeout=timeout, check=check, log=log)[0]

    def wait_all(
        self, runs: Sweep | Iterable[RunLike], *, timeout: float | None = None, check: bool = True, log: bool = False
    ) -> list[EndedRun]:
        """The same for a sweep, or several runs. A failure is raised only once all have ended."""
        ids, deadline = _ids_of(runs), math.inf if timeout is None else time.monotonic() + timeout
        api = self._api(deadline)
        try:
            ended = [wait_with_steps(api, run_id, deadline, log) for run_id in ids]
        except ServerUnreachable as error:
            if time.monotonic() < deadline:
                raise
            raise WaitTimeout("timeout", f"The time ran out while the server was away. {error.message}") from None
        for run in ended if check else []:
            require_success(run)
        return ended

    @overload
    def stop(self, run: Sweep) -> StoppedSweep: ...

    @overload
    def stop(self, run: RunLike) -> Run: ...

    def stop(self, run: Any) -> Run | StoppedSweep:
        """Asks a run, or all of a sweep's, to stop. ``wait`` with ``check=False`` returns once it has."""
        if isinstance(run, Mapping) and "sweep_id" in run:
            return cast(StoppedSweep, self._api().post(f"/api/sweeps/{quote(run['sweep_id'], safe='')}/stop"))
        return cast(Run, self._api().post(run_path(id_of(run), "/stop")))

    def run(self, run: RunLike) -> Run:
        """All about one run as it is now, nested as in ``tp job status --json``."""
        return cast(Run, self._api().get(run_path(id_of(run))))

    def logs(self, run: RunLike, *, tail: int | None = None) -> str:
        """The log so far, or its last ``tail`` lines."""
        return read_log(self._api(), id_of(run), None, tail)[0]

    def runs(
        self,
        *,
        experiment: str | None = None,
        state: RunState | None = None,
        operation: Operation | None = None,
        sweep: str | Sweep | None = None,
        search: str | None = None,
        all: bool = False,
        differences: bool = False,
        limit: int | None = None,
    ) -> list[RunRow]:
        """Your runs, the newest first. ``all`` adds the others that you may see.

        ``differences`` adds a column ``differs.<key>`` for each setting that varies among an experiment's listed runs.
        """
        sweep_id = sweep["sweep_id"] if isinstance(sweep, Mapping) else sweep
        filters = {"experiment": experiment, "state": state, "operation": operation, "search": search, "all": all}
        api, found = self._api(), list[RunRow]()
        # The server compares the runs of one page, so it is asked for its largest.
        most = _ROWS_PAGE if differences else _RUNS_PAGE
        while (size := most if limit is None else min(most, limit - len(found))) > 0:
            before = found[-1]["run_id"] if found else None
            page = api.get(
                "/api/runs", **filters, sweep=sweep_id, differences=differences or None, before=before, limit=size
            )
            found += map(rows.run_row, page)
            if len(page) < size:
                break
        return found

    def metrics(self, runs: RunLike | Sweep | Iterable[RunLike], key: str | None = None) -> list[MetricRow]:
        """A row for each point that the jobs reported, NaN and infinity included."""
        api = self._api()
        return [
            rows.metric_row(run_id, point)
            for run_id in _ids_of(runs)
            for point in api.pages(run_path(run_id, "/metrics"), _ROWS_PAGE, None, key=key)
        ]

    def rewards(self, runs: RunLike | Sweep | Iterable[RunLike]) -> list[RewardRow]:
        """What the platform scored at each training step: the reward, its components, and each group of tasks.

        If a run's episodes name no step, each row is a stretch of episodes that ends at ``seq``.
        """
        api = self._api()
        return [row for run_id in _ids_of(runs) for row in reward_rows(api, run_id)]

    def episodes(
        self, run: RunLike, *, detail: rows.Detail = "text", limit: int | None = None, **filters: Unpack[EpisodeFilters]
    ) -> list[EpisodeRow]:
        """A row for each episode, with its question and final reply.

        ``detail="summary"`` is far quicker: it has only the prompt's start, and no reply or components. ``"full"`` adds
        the whole rollout, in cells that hold lists and dicts.
        """
        return list(self.iter_episodes(run, detail=detail, limit=limit, **filters))

    def iter_episodes(
        self, run: RunLike, *, detail: rows.Detail = "text", limit: int | None = None, **filters: Unpack[EpisodeFilters]
    ) -> Iterator[EpisodeRow]:
        """The same, with one page in memory at a time."""
        require_known(filters, EpisodeFilters)
        if detail not in get_args(rows.Detail):
            raise ValueError(f'detail is "summary", "text" or "full", and not {detail!r}.')
        api, run_id = self._api(), id_of(run)
        origin = rows.episode_origin(api.get(run_path(run_id)))
        route, most_bytes = ("/episodes/summaries", None) if detail == "summary" else ("/episodes", _PAGE_BYTES)
        episodes = api.pages(run_path(run_id, route), _ROWS_PAGE, limit, max_bytes=most_bytes, **filters)
        return (rows.episode_row(origin, episode, detail) for episode in episodes)

    def tasks(self, run: RunLike, **filters: Unpack[TaskFilters]) -> list[TaskRow]:
        """Each task's attempts, mean, spread and faults. ``submit`` takes these rows as its ``tasks``."""
        require_known(filters, TaskFilters)
        run_id = id_of(run)
        tasks = self._api().pages(run_path(run_id, "/tasks"), _ROWS_PAGE, None, **filters)
        return [cast(TaskRow, {"run_id": run_id, **task}) for task in tasks]

    def report(self, run: RunLike) -> ReportRow:
        """The report of an evaluation, or of a training run's ``then="eval"`` step."""
        return rows.report_row(_sole_evaluation(self._api(), run))

    def reports(self, runs: RunLike | Sweep | Iterable[RunLike]) -> list[ReportRow]:
        """A row for each evaluation among these runs and their ``then`` steps. Other runs add none."""
        return [rows.report_row(run) for run in _evaluations(self._api(), runs)]

    def breakdown(self, runs: RunLike | Sweep | Iterable[RunLike]) -> list[BreakdownRow]:
        """From those reports, a row for each component of the reward and for each group of tasks."""
        return [row for run in _evaluations(self._api(), runs) for row in rows.breakdown_rows(run)]

    def compare(self, a: RunLike, b: RunLike) -> Comparison:
        """Compares two evaluations task by task. A training run stands for its ``then="eval"`` step."""
        api = self._api()
        ids = {side: _sole_evaluation(api, run)["run_id"] for side, run in (("a", a), ("b", b))}
        comparison = api.get("/api/comparison", **ids)
        changes = {key: [{**row, "split": "eval"} for row in comparison[key]] for key in ("gained", "lost")}
        return cast(Comparison, {**comparison, **changes})

    def _variables(self) -> dict[str, str]:
        variables = overridden(os.environ, self._given)
        # tp runs in the project's folder, where a relative path would name another home.
        home = variables.get("TUNEPLANE_HOME")
        return {**variables, "TUNEPLANE_HOME": os.path.abspath(home)} if home else variables

    def _api(self, deadline: float = math.inf) -> Api:
        variables = self._variables()
        endpoint = find_endpoint(variables, lambda: run_tp(self._tp, ["server", "start"], variables))
        return Api(endpoint, deadline)

    def _submit(
        self, words: list[str], experiment: str | os.PathLike[str] | None, options: Mapping[str, Any], known: type
    ) -> Any:
        require_known(options, known)
        flags, stdin = as_flags(options)
        variables = self._variables()
        if experiment is not None:
            warn_of_other_python(variables)
            flags += ["--", os.fspath(experiment)]
        return run_tp(self._tp, [*words, *flags], variables, self._project, stdin)


def _ids_of(runs: Any) -> list[str]:
    if isinstance(runs, Mapping) and "run_ids" in runs:
        return list(runs["run_ids"])
    if hasattr(runs, "columns"):
        return list(runs["run_id"])
    is_one = isinstance(runs, (str, Mapping)) or (hasattr(runs, "keys") and "run_id" in runs)
    return [id_of(run) for run in ([runs] if is_one else runs)]


def _evaluations(api: Api, runs: object) -> list[dict[str, Any]]:
    """Each comes once, even if a list has both a training run and its step."""
    details: dict[str, dict[str, Any]] = {}
    for run_id in _ids_of(runs):
        run = details[run_id] = details.get(run_id) or api.get(run_path(run_id))
        details |= {step: api.get(run_path(step)) for step in run["follow_up_run_ids"] if step not in details}
    return [run for run in details.values() if "report" in run]


def _sole_evaluation(api: Api, run: RunLike) -> dict[str, Any]:
    found = _evaluations(api, id_of(run))
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(one["run_id"] for one in found)
        raise Refused("invalid_input", f"{id_of(run)} has several evaluations: {ids}. Name one, or use reports().")
    advice = 'Wait for its then="eval" step, or evaluate it on an environment that is scored here.'
    raise NotFound("not_found", f"{id_of(run)} has no report. {advice}")
