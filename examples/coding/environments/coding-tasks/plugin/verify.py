"""Grades a function by hidden tests.

Only the inputs of the tests enter the sandbox, and the results are compared out here. Nothing that the program prints
or exits with can stand in for being right, and it has no expected value to find.
"""

from __future__ import annotations

import json
import re
from typing import Any

from tuneplane import sandbox

FENCED = re.compile(r"^```[ \t]*(\w*)[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE)
PYTHON = ("", "py", "python", "python3")

CALL_ALL = """import json, sys
name, calls = json.load(sys.stdin)
import solution
results = [getattr(solution, name)(*arguments) for arguments in calls]
with open("results.json", "w") as file:
    json.dump(results, file)
"""


def verify(task: dict[str, Any], rollout: dict[str, Any]) -> dict[str, Any]:
    blocks = [code for language, code in FENCED.findall(rollout["text"]) if language.lower() in PYTHON]
    run = sandbox.run_code(
        CALL_ALL,
        stdin=json.dumps([task["function"], [test["arguments"] for test in task["tests"]]]),
        files={"solution.py": (blocks[-1] if blocks else rollout["text"]).encode(errors="replace")},
        fetch_files=["results.json"],
        timeout=3,
    )
    passed = run.ok and _read(run.files.get("results.json", b"")) == [test["expected"] for test in task["tests"]]
    return {"reward": passed, "details": {"timed_out": run.timed_out, "stderr": run.stderr[-1000:]}}


def _read(results: bytes) -> Any:
    """The program may have written anything there. That is a wrong answer, and must not raise as a fault."""
    try:
        return json.loads(results)
    except (ValueError, RecursionError):
        return None
