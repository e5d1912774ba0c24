import pytest

import cvtool
from tests.eval.conftest import endpoint, isolated, shared_cache  # noqa: F401


@pytest.fixture(scope="session")
def real(samples):
    return samples.parent / "crossview"


@pytest.fixture(scope="session")
def towns(tmp_path_factory):
    """Six built-in towns. No test writes to them."""
    out = tmp_path_factory.mktemp("towns") / "set"
    cvtool.build("crossview", out=out, count=6, jobs=1)
    return out
