import json
import socket
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from cvtool.cli import main
from cvtool.downloads import transfer
from tests.downloads.server import Server, files_in


class User:
    """Someone with a working folder, and an empty data folder."""

    def __init__(self, data):
        self.data = data

    def lists(self, section="sources", **entries):
        # Its length differs each time, so a coarse clock cannot hide that it was saved again.
        path = Path("data_manifest.yaml")
        size = path.stat().st_size if path.exists() else 0
        path.write_text(yaml.safe_dump({section: entries}, sort_keys=False).ljust(size + 1, "\n"))

    def run(self, *words, status=0):
        result = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *words, status=0):
        return json.loads(self.run(*words, "--json", status=status).stdout)

    def fetch(self, *words):
        return self.json("fetch", *words)

    def fails(self, *words, status=1):
        return self.run("fetch", *words, status=status).stderr

    def has(self, name):
        return files_in(self.data / name)

    def status(self, name):
        return next(s["status"] for s in self.fetch()["sources"] if s["name"] == name)


def _serving():
    server = Server()
    yield server
    server.stop()


server = pytest.fixture(_serving, name="server")
mirror = pytest.fixture(_serving, name="mirror")


@pytest.fixture
def user(tmp_path, monkeypatch, server):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    environment = {
        "CVTOOL_DATA": tmp_path / "data",
        "CVTOOL_MANIFEST": "",
        "CVTOOL_STATE_DIR": tmp_path / "state",
        "HF_ENDPOINT": server.url,
        "HF_TOKEN": "hf_not_a_real_token",
        "no_proxy": "*",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(transfer, "PAUSES", (0,) * len(transfer.PAUSES))
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "127.0.0.1", f"a test would have reached {host}"
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    return User(tmp_path / "data")
