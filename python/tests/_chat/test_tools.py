import inspect
from typing import Any, Literal, Optional

import pytest
from tuneplane._chat.tools import describe


def described(properties: dict[str, Any], *required: str) -> Any:
    schema = {"properties": properties, "required": list(required)}
    return describe(lambda: None, {"name": "move", "description": "Moves.\nReturns: a board", "input_schema": schema})


def test_a_schema_becomes_a_signature_with_required_arguments_first() -> None:
    function = described({"by": {"type": ["integer", "null"]}, "from": {"enum": ["a", "b"]}}, "from")
    assert list(inspect.signature(function).parameters) == ["self", "from", "by"]
    assert function.__annotations__ == {"from": Literal["a", "b"], "by": Optional[int]}
    assert function.__doc__ == "Moves. Returns a board\n\nArgs:\n    from: from\n    by: by"


def test_an_argument_that_python_cannot_name_is_refused() -> None:
    with pytest.raises(ValueError, match='Rename the argument "max-rows" of the tool move'):
        described({"max-rows": {}})
