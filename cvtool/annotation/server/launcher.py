"""Runs in the server's own environment, where cvtool is not installed, and starts Label Studio."""

import os
import sys
import threading
from importlib import import_module
from typing import Any


def _exit_with_parent() -> None:
    """Standard input closes when cvtool ends, even by a kill, so no server is left behind."""
    sys.stdin.buffer.read()
    os._exit(0)


def _withhold_tips() -> None:
    """The pages make the server fetch tips from GitHub, and no setting turns that off."""
    requests: Any = import_module("requests")
    get = requests.get

    def get_unless_tips(url: str, *args: Any, **kwargs: Any) -> Any:
        if "/HeidiTips/" in url:
            raise requests.ConnectionError("cvtool keeps this server offline")
        return get(url, *args, **kwargs)

    requests.get = get_unless_tips


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _withhold_tips()
    sys.exit(import_module("label_studio.server").main())
