"""Starts a tool server. MCP shows the policy any exception of a tool's, so an outage is also written to a file."""

from __future__ import annotations

import functools
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any, Callable

from verifiers.v1.mcp.server import ServerBase

from tuneplane._plugins.faults import is_fault


def main(outages_file: str, module: str) -> None:
    with_state = ServerBase._with_state

    def watched(server: Any, function: Callable[..., Any]) -> Callable[..., Any]:
        tool = with_state(server, function)

        @functools.wraps(tool)
        async def call(*args: Any, **options: Any) -> Any:
            try:
                return await tool(*args, **options)
            except Exception as error:
                if is_fault(error):
                    Path(outages_file).write_text(traceback.format_exc())
                raise

        return call

    ServerBase._with_state = watched
    sys.argv = [module]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
