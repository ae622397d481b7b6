import pytest


@pytest.fixture(autouse=True)
def no_network_and_no_mirror(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("REJBENCH_OFFLINE", "1")
    monkeypatch.delenv("REJBENCH_MIRROR", raising=False)
    monkeypatch.setenv("REJBENCH_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
