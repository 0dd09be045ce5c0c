import pytest

from tests.studies import SCENARIO, write


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "gate.yaml", SCENARIO)
