import pytest


@pytest.fixture(autouse=True)
def own_database(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_DATABASE", str(tmp_path / "calls.db"))
