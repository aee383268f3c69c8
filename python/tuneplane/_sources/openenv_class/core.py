"""The parts of OpenEnv that the adapter uses, imported without its web interface."""

from __future__ import annotations

import sys

# The web interface loads Gradio, which takes seconds and makes every fork dearer. OpenEnv goes on without one that
# cannot be found, and a class that imports it by name still gets it.
_WEB_INTERFACE = "openenv.core.env_server.web_interface"
sys.modules[_WEB_INTERFACE] = None  # type: ignore[assignment]
try:
    from openenv.core.env_server import (
        Action,
        CallToolAction,
        Environment,
        HTTPEnvServer,
        ListToolsAction,
        MCPEnvironment,
        Observation,
        deserialize_action,
        serialize_observation,
    )
    from openenv.core.rubrics import LLMJudge
finally:
    del sys.modules[_WEB_INTERFACE]

__all__ = [
    "Action",
    "CallToolAction",
    "Environment",
    "HTTPEnvServer",
    "LLMJudge",
    "ListToolsAction",
    "MCPEnvironment",
    "Observation",
    "deserialize_action",
    "serialize_observation",
]
