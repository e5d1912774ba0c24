import os
import signal
from pathlib import Path

import pytest

from tests.support import unavailable


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and would pass that on to the commands tested."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def samples():
    """The folder of real video samples. Their licences keep them out of the repository."""
    root = os.environ.get("CVTOOL_TEST_DATA")
    if not root or not (Path(root) / "video").is_dir():
        unavailable("CVTOOL_TEST_DATA does not name a folder of real samples")
    return Path(root).resolve() / "video"
