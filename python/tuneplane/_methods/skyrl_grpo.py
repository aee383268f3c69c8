from __future__ import annotations

import json
import sys
from typing import Any

from tuneplane._methods.ray_training import prepared, run_module


def _row(task: dict[str, Any], is_validation: bool) -> dict[str, Any]:
    return {"prompt": task["messages"], "task_index": task["index"], "data_source": "environment"}


def main() -> int:
    with prepared(json.loads(sys.argv[1]), _row):
        return run_module("tuneplane._methods.skyrl_main", sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
