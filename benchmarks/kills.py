"""Kills commands at seeded random moments, and checks that each resumes to the same bytes.

python -m benchmarks.kills [MOMENTS [SCENARIO...]]
"""

import random
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.faults.killing import WAYS, Moment, Trial
from tests.faults.scenarios import SCENARIOS

MOMENTS = 75
SEED = 0
LONGEST_DELAY = 0.05


def try_scenario(name: str, moments: int, scratch: Path) -> int:
    """The number of faults. A moment that comes too late to stop the command is drawn again."""
    trial, draw = Trial(name, scratch), random.Random(f"{SEED} {name}")
    stopped: Counter[str] = Counter()
    faults = 0
    while stopped.total() < moments:
        delay = draw.choice([0, LONGEST_DELAY * draw.random() ** 2])
        moment = Moment(draw.choice(list(WAYS)), draw.randint(1, trial.writes), delay)
        try:
            stopped[moment.way] += trial.kill_and_resume(moment)
        except AssertionError as fault:
            print(f"FAULT in {name} at {moment}: {fault}")
            stopped[moment.way] += 1
            faults += 1
    ways = ", ".join(f"{count} {way}" for way, count in sorted(stopped.items()))
    print(f"{name}: {moments - faults} of {moments} resumed ({ways})", flush=True)
    return faults


def main(moments: int, names: list[str]) -> None:
    # A shell's background job ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faults = 0
    for number, name in enumerate(names):
        with tempfile.TemporaryDirectory() as scratch:
            faults += try_scenario(name, len(range(number, moments, len(names))), Path(scratch))
    print(f"{moments - faults} of {moments} moments resumed to the same bytes, with nothing lost")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else MOMENTS, sys.argv[2:] or list(SCENARIOS))
