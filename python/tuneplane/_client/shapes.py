"""What the client gives. A row also has a column for each name of the user's own, such as ``components.format``."""

from __future__ import annotations

from typing import Any, Literal, Optional, TypedDict

RunState = Literal["queued", "starting", "running", "stopping", "succeeded", "failed", "stopped"]
Operation = Literal["train", "eval", "export"]
HeldOut = Literal["clean", "contaminated", "unknown"]


class _Evaluated(TypedDict, total=False):
    report: dict[str, Any]


class Run(_Evaluated):
    """A run as ``tp job status --json`` gives it. It has further fields, which the server's OpenAPI document lists."""

    run_id: str
    user: str
    project: str
    experiment: str
    operation: Operation
    state: RunState
    exit_code: int | None
    reason: str | None
    profile: str
    gpus: int
    priority: int
    retry_of: str | None
    retry_pending: bool
    retried_by: str | None
    out_dir: str
    created_at: str
    started_at: str | None
    ended_at: str | None
    environments: list[dict[str, Any]]
    episodes: dict[str, Any]
    alerts: list[dict[str, Any]]
    lineage: dict[str, Any]
    follow_ups: list[Operation]
    follow_up_run_ids: list[str]
    output_dataset: str | None
    hparams: dict[str, Any]
    spec: dict[str, Any]


class EndedRun(Run):
    #: Its ``then`` steps, which have ended too.
    steps: list[Run]


class Sweep(TypedDict):
    sweep_id: str
    run_ids: list[str]


class StoppedSweep(TypedDict):
    sweep_id: str
    #: The runs and ``then`` steps that had not ended.
    stopped: list[str]


class MetricRow(TypedDict):
    run_id: str
    key: str
    step: float
    value: float
    #: In seconds since 1970.
    time: float


class RewardRow(TypedDict):
    run_id: str
    kind: Literal["reward", "component", "group"]
    #: The component, or the group of tasks.
    name: str | None
    #: None for all of the run's environments together.
    environment: str | None
    validation: bool
    #: None if the run's episodes name no step. The row is then of those up to the episode ``seq``.
    step: int | None
    seq: int | None
    mean: float | None
    min: float | None
    max: float | None
    scored: int
    faulted: int


class TaskRow(TypedDict):
    run_id: str
    split: Literal["train", "eval"]
    task_id: str
    environment: str
    task_index: int
    attempts: int
    scored: int
    faults: int
    mean: float | None
    std: float | None
    min: float | None
    max: float | None
    outcome: Literal["solved", "unsolved", "mixed"] | None
    #: The reward at which a task counts as solved.
    full_reward: float


class TaskChange(TypedDict):
    split: str
    task_index: int
    task_id: str
    a: float
    b: float


class Comparison(TypedDict):
    a: dict[str, Any]
    b: dict[str, Any]
    tasks: int
    #: B's score less A's.
    difference: float
    interval: list[float]
    gained: list[TaskChange]
    lost: list[TaskChange]
    alike: bool
    warnings: list[str]


_RunColumns = TypedDict(
    "_RunColumns",
    {
        "run_id": str,
        "user": str,
        "project": str,
        "experiment": str,
        "operation": Operation,
        "state": RunState,
        "exit_code": Optional[int],
        "reason": Optional[str],
        "profile": str,
        "gpus": int,
        "environment": Optional[str],
        "episodes.scored": int,
        "episodes.faulted": int,
        "episodes.abandoned": int,
        "episodes.mean_reward": Optional[float],
        "out_dir": str,
        "created_at": str,
        "started_at": Optional[str],
        "ended_at": Optional[str],
    },
)

_SweepColumns = TypedDict(
    "_SweepColumns",
    {"sweep.id": str, "rank": Optional[int], "validation.step": Optional[float], "validation.value": Optional[float]},
    total=False,
)


class RunRow(_RunColumns, _SweepColumns):
    """In the list of a sweep, it also has the run's rank and its best validation."""


EpisodeRow = TypedDict(
    "EpisodeRow",
    {
        "run_id": str,
        "seq": int,
        "episode_id": str,
        "environment": str,
        "split": Literal["train", "eval"],
        "task_id": str,
        "task_index": int,
        "status": Literal["scored", "faulted", "abandoned"],
        "reward": Optional[float],
        "train_step": Optional[int],
        "group": Optional[int],
        "attempt": Optional[int],
        "validation": bool,
        "cut_off": bool,
        "undecided": bool,
        "unreadable": bool,
        "truncated": Optional[bool],
        "fault.source": Optional[str],
        "prompt": Any,
        "text": Optional[str],
    },
)

ReportRow = TypedDict(
    "ReportRow",
    {
        "run_id": str,
        "experiment": str,
        "state": RunState,
        "input_run_id": Optional[str],
        "step": Optional[int],
        "environment": str,
        "score": Optional[float],
        "interval.low": Optional[float],
        "interval.high": Optional[float],
        "tasks": int,
        "samples": int,
        "scored": int,
        "faulted": int,
        "missing": int,
        "truncated": int,
        "held_out": HeldOut,
        "held_out_reason": str,
    },
)

BreakdownRow = TypedDict(
    "BreakdownRow",
    {
        "run_id": str,
        "kind": Literal["component", "group"],
        "name": str,
        "mean": float,
        "interval.low": float,
        "interval.high": float,
        "tasks": int,
    },
)
