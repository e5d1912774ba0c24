import pytest

import cvtool


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """No test writes to the developer's cache or working folder."""
    monkeypatch.setenv("CVTOOL_CACHE", str(tmp_path_factory.getbasetemp() / "seg-cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real(samples):
    return samples.parent / "seg"


@pytest.fixture(scope="session")
def street(real, tmp_path_factory):
    """The real samples of MSRS and MFNet, built. Tests must not change it."""
    out = tmp_path_factory.mktemp("street") / "street"
    cvtool.build("seg", out=out, sources={"msrs": real / "msrs", "mfnet": real / "mfnet"})
    return out


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """Nine test scenes, of every viewpoint in every condition, and three to train on."""
    out = tmp_path_factory.mktemp("rendered") / "rendered"
    cvtool.build("seg", out=out, count=12)
    return out
