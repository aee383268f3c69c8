import os
from collections.abc import Iterator

import pytest
from scripted_server import ScriptedServer
from tuneplane._signals import take_outage


@pytest.fixture(autouse=True)
def outside_any_job(monkeypatch: pytest.MonkeyPatch) -> None:
    """No test sees a job's variables, or an outage that an earlier test caused."""
    for name in [name for name in os.environ if name.startswith("TUNEPLANE_")]:
        monkeypatch.delenv(name)
    take_outage()


@pytest.fixture
def server() -> Iterator[ScriptedServer]:
    scripted = ScriptedServer()
    yield scripted
    scripted.close()


@pytest.fixture
def service(server: ScriptedServer, monkeypatch: pytest.MonkeyPatch) -> ScriptedServer:
    """The server, as the job's judge and sandbox."""
    for name in ("JUDGE", "SANDBOX"):
        monkeypatch.setenv(f"TUNEPLANE_JOB_{name}_ENDPOINT", server.url)
        monkeypatch.setenv(f"TUNEPLANE_JOB_{name}_TOKEN", f"{name.lower()}-token")
    return server
