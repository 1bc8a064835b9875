import pytest

from spatial_memory.serve import recall, wire, writer
from tests.support.gateway import make_bank
from tests.support.server import ScriptedServer


@pytest.fixture(autouse=True)
def quick_clocks(monkeypatch):
    monkeypatch.setattr(recall, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(writer, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(wire, "_last_logged", {})
    monkeypatch.delenv("SMA_API_KEY", raising=False)


@pytest.fixture
def bank(tmp_path):
    return make_bank(tmp_path / "bank.db")


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted
