import pytest

from tests.eval.datasets import write_dataset


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads the developer's key, or writes to their cache or working folder."""
    monkeypatch.setenv("CVTOOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def dataset(tmp_path):
    """Three groups of four, with 3-second clips of 30 frames."""
    return write_dataset(tmp_path / "set", groups=3)
