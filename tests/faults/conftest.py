from functools import cache

import pytest

from tests.faults.killing import Trial


@pytest.fixture(scope="session")
def trial_of(tmp_path_factory):
    """A scenario at its start. Its undisturbed result is worked out once."""
    made = cache(lambda name: Trial(name, tmp_path_factory.mktemp(name)))

    def fresh(name):
        made(name).reset()
        return made(name)

    return fresh
