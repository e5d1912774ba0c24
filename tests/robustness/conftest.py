import shutil

import pytest

import cvtool
from tests.eval.datasets import write_dataset


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in ("CVTOOL_CACHE", "CVTOOL_STATE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A small dataset of a benchmark, made once. Tests change a copy."""
    home = tmp_path_factory.mktemp("built")

    def dataset(benchmark):
        if not (root := home / benchmark).exists():
            if benchmark == "dsi":
                write_dataset(root, groups=1, frames=5)
            else:
                cvtool.build(benchmark, out=root, count=1, jobs=1)
        return root

    return dataset


@pytest.fixture
def copy_of(built, tmp_path):
    return lambda benchmark: shutil.copytree(built(benchmark), tmp_path / "set")
