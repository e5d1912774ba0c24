"""Stops a real command part-way, and checks what it left, and what resuming makes of that."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import cvtool
from tests.faults.scenarios import SCENARIOS
from tests.support import run_cvtool

# The signal, and whether the workers get it too.
WAYS = {
    "kill": (signal.SIGKILL, False),
    "kill_all": (signal.SIGKILL, True),
    "terminate": (signal.SIGTERM, False),
    "ctrl_c": (signal.SIGINT, True),
}
_SIGNALS = {**WAYS, "pause": (signal.SIGSTOP, True)}
_REPOSITORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Moment:
    way: str
    # Seconds after this write begins, of those to files whose names have this ending.
    write: int
    delay: float = 0.0
    ending: str = ""


def contents(root):
    """Each file's checksum. Of the cache, which notes file times, only what is half written."""
    return {
        path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(root.rglob("*"))
        if path.is_file() and path.name != ".cvtool.lock"
        if ".cache" not in path.relative_to(root).parts or path.suffix == ".partial"
    }


def differences(ours, theirs):
    return sorted({name for name, _ in ours.items() ^ theirs.items()})


def survivors(session, seconds=20):
    """The session's processes that do not end soon. They are then killed."""
    deadline = time.monotonic() + seconds
    while True:
        alive = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process.cmdline())
        if not alive:
            return alive
        if time.monotonic() > deadline:
            os.killpg(session, signal.SIGKILL)
            return alive
        time.sleep(0.1)


def whole_lines(path):
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


class Trial:
    """A scenario, with the result of running it undisturbed."""

    def __init__(self, name, scratch):
        self.scratch = scratch.resolve()
        self.work, self._start = self.scratch / "work", self.scratch / "start"
        self.out = self.work / "out"
        self.work.mkdir(parents=True)
        self.words = SCENARIOS[name](self.work).split()
        self.words += ["--out", "out"] * ("out" not in self.words)
        shutil.copytree(self.work, self._start)
        self.env = {
            "CVTOOL_STATE_DIR": str(self.scratch / "state"),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "PYTHONPATH": str(_REPOSITORY),
        }
        self.reset()
        status, said = self.stop(Moment("kill", 0))
        assert status == 0, said
        self.writes = (self.scratch / "counter").stat().st_size
        self.expected = contents(self.out)
        self._paid = len(whole_lines(self.work / "paid.log"))

    def reset(self):
        shutil.rmtree(self.work)
        shutil.copytree(self._start, self.work)

    def start(self, moment):
        (self.scratch / "counter").unlink(missing_ok=True)
        number, group = _SIGNALS[moment.way]
        plan = {"counter": str(self.scratch / "counter"), "folder": str(self.out)}
        plan |= {"signal": number, "group": group, **vars(moment)}
        path = os.pathsep.join([str(Path(__file__).with_name("tripwire")), str(_REPOSITORY)])
        with (self.scratch / "said").open("w") as said:
            return subprocess.Popen(
                [sys.executable, "-m", "cvtool", *self.words],
                cwd=self.work,
                env={**os.environ, **self.env, "PYTHONPATH": path, "TRIPWIRE": json.dumps(plan)},
                stdout=said,
                stderr=said,
                start_new_session=True,
            )

    def stop(self, moment):
        """The exit status, and all that was printed."""
        command = self.start(moment)
        with suppress(subprocess.TimeoutExpired):
            command.wait(300)
        left = survivors(command.pid)
        assert not left, f"left running: {left}"
        return command.wait(), (self.scratch / "said").read_text()

    def kill_and_resume(self, moment):
        """Whether the signal came in time to stop the command."""
        self.reset()
        status, said = self.stop(moment)
        if moment.way == "ctrl_c" and status:
            assert "Traceback" not in said and status in (130, -signal.SIGINT), (status, said)
        self.resume()
        return status != 0

    @contextmanager
    def paused(self, write):
        """The command stands still at that write while the block runs, and must then end well."""
        command = self.start(Moment("pause", write))
        try:
            assert os.WIFSTOPPED(os.waitpid(command.pid, os.WUNTRACED)[1])
            yield
        finally:
            os.killpg(command.pid, signal.SIGCONT)
            status = command.wait(300)
        assert status == 0, (self.scratch / "said").read_text()

    def fill_the_disk(self, launcher):
        """`launcher` runs a command with too little room. Returns the error, if there is one."""
        self.reset()
        command = subprocess.Popen(
            [*launcher, sys.executable, "-B", "-m", "cvtool", *self.words],
            cwd=self.work,
            env={**os.environ, **self.env},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        said = command.communicate(timeout=300)[1]
        assert not survivors(command.pid), "a worker was left running"
        if command.returncode:
            assert command.returncode == 1 and "Free some space" in said, said
            assert "Traceback" not in said, said
            assert not list(self.out.rglob("*.partial")), "a half-written file takes up room"
            self.resume()
        else:
            changed = differences(contents(self.out), self.expected)
            assert not changed, f"it succeeded, and differs in {changed}: {said}"
        return said if command.returncode else ""

    def resume(self):
        self._check_nothing_partial_passes()
        logs = ("labels.jsonl", "predictions.jsonl")
        kept = {name: whole_lines(self.out / name) for name in logs}
        run_cvtool(*self.words, cwd=self.work, env=self.env)
        changed = differences(contents(self.out), self.expected)
        assert not changed, f"differs from an undisturbed run: {changed}"
        for name, lines in kept.items():
            assert set(lines) <= set(whole_lines(self.out / name)), f"{name} lost a line"
        # Only the answer that was on its way may be paid for twice.
        assert len(whole_lines(self.work / "paid.log")) <= self._paid + 1

    def _check_nothing_partial_passes(self):
        found = contents(self.out)
        if "scores.json" in found:
            for name in ("scores.json", "outcomes.jsonl", "predictions.jsonl"):
                assert found.get(name) == self.expected[name], f"scores stand on a partial {name}"
        try:
            dataset = cvtool.load(self.out)
        except cvtool.CvtoolError:
            return
        for name, checksum in dataset.info.checksums.items():
            assert found[name] == checksum, f"it loads, with the {name} of another build"
        for item in dataset.items:
            assert set(item.media) <= set(found), f"it loads, without the media of {item.id}"
