"""Benchmarks in the layouts that their authors published. One file and one entry for each."""

from cvtool.eval.released.cvsbench import CVSBENCH
from cvtool.eval.released.dsibench import DSI_BENCH
from cvtool.eval.released.release import Release

RELEASES: dict[str, Release] = {release.name: release for release in (DSI_BENCH, CVSBENCH)}
