import shutil
from functools import cache

import pytest

from tests.checking import folders

MAKERS = {
    "dsi": folders.write_dsi,
    "crossview": lambda home: folders.build("crossview", home / "set", count=1, balance=False),
    "seg": lambda home: folders.build("seg", home / "set", count=2),
    "dsi-bench": lambda home: folders.write_dsi_bench(home / "set"),
    "cvsbench": lambda home: folders.write_cvsbench(home / "set"),
}


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads the developer's runs, or writes to their cache or their flags."""
    monkeypatch.setenv("CVTOOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    @cache
    def make(kind):
        home = tmp_path_factory.mktemp(kind)
        MAKERS[kind](home)
        return home

    return make


@pytest.fixture
def sound(pristine, tmp_path):
    """Gives a test its own copy of a folder of that kind, with the sources beside it."""
    return lambda kind: shutil.copytree(pristine(kind), tmp_path / kind) / "set"
