"""Getting the right bytes from a server that drops, lies or changes its files."""

import gzip
import hashlib
import shutil
import socket
import threading

import pytest

from cvtool.downloads import meter
from cvtool.downloads.meter import Meter
from tests.downloads.server import Answer, noise, sha256, zipped

BIG = noise(100_000)
FILES = {"a/1.png": noise(3000, 1), "a/2.png": noise(3000, 2)}
PAGE = "\n<!-- x -->\n<!DOCTYPE html><html><body>Quota exceeded</body></html>"


def test_files_are_unpacked_counted_and_not_taken_twice(user, server):
    archive = zipped(FILES)
    user.lists(mine={"files": [server.put("a.zip", archive), server.put("big.bin", BIG)]})
    assert user.status("mine") == "absent"
    result = user.fetch("mine")
    assert user.has("mine") == FILES | {"big.bin": BIG}
    assert result["received"] == len(archive) + len(BIG)
    assert (result["sources"][0]["files"], result["sources"][0]["bytes"]) == (3, 106_000)
    assert not (user.data / "mine/.cvtool-work").exists()
    assert user.status("mine") == "present"
    assert "already" in user.run("fetch", "MINE").stdout
    assert len(server.requests) == 2


def test_files_come_in_parallel_with_progress(user, server, monkeypatch):
    monkeypatch.setattr(meter, "SECONDS_BETWEEN_LINES", 0)
    together = threading.Barrier(3, timeout=60)
    for number in range(3):
        server.next[f"{number}.bin"] = [Answer(halfway=together.wait)]
    user.lists(mine={"files": [server.put(f"{number}.bin", BIG) for number in range(3)]})
    said = user.run("fetch", "mine", "--jobs", 3).stderr
    assert not together.broken
    assert "Downloading 2.bin: 100.0 kB of 100.0 kB" in said


def test_a_dropped_connection_resumes_for_as_long_as_it_gains(user, server):
    server.next["big.bin"] = [Answer(cut=10_000)] * 9
    user.lists(mine={"files": server.put("big.bin", BIG)})
    assert user.fetch("mine")["received"] == len(BIG)
    assert user.has("mine") == {"big.bin": BIG}
    assert server.ranges("big.bin") == [None, *(f"bytes={n}0000-" for n in range(1, 10))]


def give_up_halfway(user, server, **fields):
    server.next["big.bin"] = [Answer(cut=50_000), *[Answer(503)] * 4]
    user.lists(mine={"files": {"url": server.put("big.bin", BIG), **fields}})
    assert "Run the same command to resume" in user.fails("mine")
    assert user.has("mine") == {} and user.status("mine") == "absent"


def test_the_next_command_resumes(user, server):
    give_up_halfway(user, server)
    assert user.fetch("mine")["received"] == 50_000
    assert user.has("mine") == {"big.bin": BIG}


@pytest.mark.parametrize("versions", [True, False])
@pytest.mark.parametrize("size", [20_000, 50_000, 100_000])
def test_halves_of_two_versions_are_never_joined(user, server, versions, size):
    server.sends_versions = versions
    give_up_halfway(user, server)
    server.put("big.bin", noise(size, "new"))
    user.fetch("mine")
    assert user.has("mine") == {"big.bin": noise(size, "new")}


def test_a_server_without_ranges_starts_again(user, server):
    server.takes_ranges = False
    give_up_halfway(user, server)
    assert user.fetch("mine")["received"] == len(BIG)
    assert user.has("mine") == {"big.bin": BIG}


def test_a_damaged_first_half_is_taken_again(user, server):
    give_up_halfway(user, server, sha256=sha256(BIG))
    (part,) = user.data.rglob("*.part")
    part.write_bytes(bytes(50_000))
    user.fetch("mine")
    assert user.has("mine") == {"big.bin": BIG}


def test_a_cut_archive_of_unstated_length_is_not_pinned(user, server):
    server.sends_lengths = False
    server.next["a.zip"] = [Answer(cut=4000)]
    user.lists(mine={"files": server.put("a.zip", zipped(FILES))})
    assert "not a whole zip" in user.fails("mine")
    user.fetch("mine")
    assert user.has("mine") == FILES


def test_a_busy_server_is_given_the_time_that_it_asks_for(user, server, monkeypatch):
    pauses = []
    monkeypatch.setattr(Meter, "pause", lambda _, seconds: pauses.append(seconds))
    hub_limit = {"RateLimit": '"resolvers";r=0;t=55'}
    server.next["big.bin"] = [Answer(503, {"Retry-After": "7"}), Answer(429, hub_limit)]
    user.lists(mine={"files": server.put("big.bin", BIG)})
    said = user.run("fetch", "mine").stderr
    assert [seconds for seconds in pauses if seconds] == [7, 55]
    assert "429 Too Many Requests. Trying again in 55 s" in said


def test_compression_on_the_way_is_undone(user, server):
    server.next["a.csv"] = [Answer(headers={"Content-Encoding": "gzip"}, body=gzip.compress(b"a"))]
    user.lists(mine={"files": f"{server.url}/a.csv"})
    user.fetch("mine")
    assert user.has("mine") == {"a.csv": b"a"}


@pytest.mark.parametrize("method", ["sha256", "md5"])
def test_a_wrong_checksum_keeps_nothing_and_costs_only_that_file(user, server, method):
    right = hashlib.new(method, BIG).hexdigest()
    files = [{"url": server.put("big.bin", BIG[:-1] + b"!"), method: right.upper()}]
    user.lists(mine={"files": [*files, server.put("a.zip", zipped(FILES))]})
    result = user.json("fetch", "mine", status=1)
    (error,) = result["sources"][0]["errors"]
    assert error["file"] == "big.bin" and f"{right} is published" in error["error"]
    assert user.has("mine") == FILES and user.status("mine") == "unfinished"
    refusal = user.run("build", "dsi", "--source", "mine", status=1).stderr
    assert "Finish it with: cvtool fetch mine" in refusal

    server.put("big.bin", BIG)
    user.fetch("mine")
    assert user.has("mine") == FILES | {"big.bin": BIG} and user.status("mine") == "present"
    assert len(server.asked("a.zip")) == 1


def test_later_downloads_are_held_to_the_first(user, server):
    first, second = zipped(FILES), zipped({"a/1.png": b"new", "a/3.png": b"3"})
    user.lists(mine={"files": server.put("a.zip", first)})
    user.fetch("mine")
    server.put("a.zip", second)
    shutil.rmtree(user.data / "mine")
    said = user.fails("mine")
    assert f"{sha256(second)}, and was {sha256(first)}" in said and "--update" in said
    assert user.has("mine") == {}

    server.put("a.zip", first)
    user.fetch("mine")
    server.put("a.zip", second)
    user.fetch("mine", "--update")
    assert user.has("mine") == {"a/1.png": b"new", "a/3.png": b"3"}


def test_half_an_update_is_not_taken_for_a_whole(user, server):
    user.lists(mine={"files": [server.put("images.bin", "old"), server.put("masks.bin", "old")]})
    user.fetch("mine")
    server.files = dict.fromkeys(server.files, b"new")
    server.next["masks.bin"] = [Answer(404)]
    user.fails("mine", "--update")
    assert "To finish first: cvtool fetch mine --update" in user.run("fetch", "mine").stdout
    assert user.status("mine") == "unfinished"
    assert user.fetch("mine", "--update")["sources"][0]["fetched_by"] == ["cvtool fetch mine"]
    assert user.has("mine") == server.files and user.status("mine") == "present"


def test_a_file_that_an_update_moves_to_another_archive_is_kept(user, server):
    addresses = [server.put("a.zip", zipped({"1": b"1"})), server.put("b.zip", zipped(FILES))]
    user.lists(mine={"files": addresses})
    user.fetch("mine")
    server.put("a.zip", zipped({"1": b"1", "a/1.png": FILES["a/1.png"]}))
    server.put("b.zip", zipped({"a/2.png": FILES["a/2.png"]}))
    user.fetch("mine", "--update", "--jobs", 1)
    assert user.has("mine") == FILES | {"1": b"1"}


def test_edits_are_kept_until_a_repair(user, server):
    user.lists(mine={"files": server.put("a.zip", zipped(FILES))})
    user.fetch("mine")
    (user.data / "mine/a/1.png").write_bytes(b"edited")
    assert "1 file(s) have changed" in user.run("fetch", "mine").stderr
    (user.data / "mine/a/2.png").unlink()
    user.fetch("mine")
    assert user.has("mine") == FILES | {"a/1.png": b"edited"}
    (user.data / "mine/a/2.png").write_bytes(bytes(3000))
    user.fetch("mine", "--repair")
    assert user.has("mine") == FILES


@pytest.mark.parametrize("name", ["a.zip", "labels.csv"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PAGE, "it is a web page"),
        ('<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "it is a web page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0", "Git LFS pointer"),
        ("", "it is empty"),
    ],
)
def test_a_stand_in_is_named_and_not_pinned(user, server, name, content, cause):
    user.lists(mine={"files": server.put(name, content)})
    said = user.fails("mine")
    assert f"{server.url}/{name}: " in said and cause in said
    assert not (user.data / "mine").exists()
    server.put(name, zipped(FILES))
    assert user.fetch("mine")["sources"][0]["status"] == "present"


@pytest.mark.parametrize(("status", "way_out"), [(404, "new address"), (403, "--from")])
def test_a_refusal_is_not_retried_and_shows_no_secret(user, server, status, way_out):
    server.next["a.zip"] = [Answer(status)]
    address = server.url.replace("//", "//me:SECRET@") + "/a.zip?signature=SECRET"
    user.lists(mine={"files": address})
    output = user.run("fetch", "mine", "--json", status=1).output
    assert f"answers {status}" in output and way_out in output and len(server.requests) == 1
    assert "SECRET" not in output + user.run("fetch", "mine", "--dry-run", "--json").output


def test_a_redirect_that_never_ends_is_given_up(user, server):
    server.next["a.zip"] = [Answer(302, {"Location": "/a.zip"})] * 50
    user.lists(mine={"files": f"{server.url}/a.zip"})
    assert "leads to no file" in user.fails("mine")


def test_mirrors_come_first_and_bad_ones_are_passed_over(user, server, mirror, tmp_path):
    files = [
        {"url": server.put(name, BIG), "sha256": sha256(BIG), "into": "x y"}
        for name in ("on_disk", "mirrored", "wrong", "page", "absent")
    ]
    (tmp_path / "disk/x y").mkdir(parents=True)
    (tmp_path / "disk/x y/on_disk").write_bytes(BIG)
    for name, content in {"mirrored": BIG, "wrong": BIG[1:], "page": PAGE}.items():
        mirror.put(f"m/x y/{name}", content)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        user.lists(mine={"files": files, "mirrors": ["../disk", down, f"{mirror.url}/m/"]})
        user.fetch("mine")
    assert list(user.has("mine").values()) == [BIG] * 5
    assert sorted(server.asked()) == ["absent", "page", "wrong"]
    assert (tmp_path / "disk/x y/on_disk").read_bytes() == BIG


def test_a_proxy_that_cannot_be_used_is_named(user, server, mirror, monkeypatch):
    monkeypatch.setenv("all_proxy", mirror.url.replace("http://", "gopher://me:SECRET@"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    user.lists(mine={"files": server.put("big.bin", BIG)})
    said = user.fails("mine")
    assert "ALL_PROXY" in said and "SECRET" not in said
