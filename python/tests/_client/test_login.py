import json
import os
from pathlib import Path

import pytest
from tuneplane._client.login import Endpoint, _start_of, find_endpoint
from tuneplane.client import Refused, ServerUnreachable

TEAM, LOCAL = "https://team.example", "http://127.0.0.1:1"


def home_with(home: Path, login: dict[str, str], started_at: object) -> dict[str, str]:
    (home / "state").mkdir()
    (home / "login.json").write_text(json.dumps(login))
    (home / "state/local-token.json").write_text('{"token": "local"}')
    (home / "state/server.json").write_text(json.dumps({"url": LOCAL, "pid": os.getpid(), "startedAt": started_at}))
    return {"TUNEPLANE_HOME": str(home)}


@pytest.mark.parametrize(
    ("login", "variables", "expected"),
    [
        ({}, {}, (LOCAL, "local")),
        ({"token": "saved"}, {}, (LOCAL, "saved")),
        ({"token": "saved"}, {"TUNEPLANE_SERVER": LOCAL}, (LOCAL, "saved")),
        ({"token": "saved"}, {"TUNEPLANE_SERVER": TEAM}, (TEAM, None)),
        ({"server": TEAM, "token": "saved"}, {}, (TEAM, "saved")),
        ({"server": TEAM, "token": "saved"}, {"TUNEPLANE_SERVER": f" {TEAM}/"}, (TEAM, "saved")),
        ({"server": TEAM, "token": "saved"}, {"TUNEPLANE_TOKEN": "given\n"}, (TEAM, "given")),
        ({"server": TEAM, "token": "saved"}, {"TUNEPLANE_SERVER": LOCAL}, (LOCAL, "local")),
    ],
)
def test_a_saved_token_goes_only_to_its_own_server(
    tmp_path: Path, login: dict[str, str], variables: dict[str, str], expected: Endpoint
) -> None:
    home = home_with(tmp_path, login, _start_of(os.getpid()))
    assert find_endpoint(home | variables, pytest.fail)() == expected


def test_the_port_of_a_dead_server_gets_no_token_even_if_its_pid_is_reused(tmp_path: Path) -> None:
    starts = []
    endpoint = find_endpoint(home_with(tmp_path, {}, "earlier"), lambda: starts.append(1))
    with pytest.raises(ServerUnreachable):
        endpoint()
    assert starts == [1]


@pytest.mark.parametrize(
    "variables", [{"TUNEPLANE_SERVER": "team.example"}, {"TUNEPLANE_TOKEN": "two words"}, {"TUNEPLANE_TOKEN": "astray"}]
)
def test_a_bad_address_or_token_starts_no_server(tmp_path: Path, variables: dict[str, str]) -> None:
    with pytest.raises(Refused):
        find_endpoint({"TUNEPLANE_HOME": str(tmp_path)} | variables, pytest.fail)
