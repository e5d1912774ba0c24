"""What tests of every part share."""

import json
import os
import shutil
import subprocess
import sys

import pytest


def unavailable(reason):
    """Skip on a developer's machine, and fail under CI, which must run everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def system_program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    return unavailable(f"{names[0]} is not on PATH")


def run_cvtool(*args, status=0, cwd=None, env=None):
    """Run the real command, and check its exit status and that it printed no traceback."""
    result = subprocess.run(
        [sys.executable, "-m", "cvtool", *map(str, args)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        check=False,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
