from __future__ import annotations

import json
import sys
from typing import Any


def read_settings() -> dict[str, Any]:
    """A method's arguments are its config as JSON, then the profile's ``key=value`` overrides."""
    settings: dict[str, Any] = json.loads(sys.argv[1])
    for override in sys.argv[2:]:
        key, value = override.split("=", 1)
        *parents, name = key.split(".")
        section = settings
        for parent in parents:
            section[parent] = section.get(parent) or {}
            section = section[parent]
        section[name] = _read_value(value)
    return settings


def _read_value(text: str) -> Any:
    import yaml

    try:
        # PyYAML would read 1e-7 as text.
        return json.loads(text)
    except ValueError:
        return yaml.safe_load(text)
