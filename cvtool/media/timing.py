"""Puts a clip's frames on a constant rate."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

MIN_SECONDS = 3
MAX_RESAMPLED_RATE = 60
# AVI records the frames that a decoder holds back as a pause after the first frame.
_MAX_DECODER_DELAY = 3


def constant_rate(
    times: Sequence[Fraction], end: Fraction, nominal: Fraction
) -> tuple[Fraction, list[int]]:
    """The output's rate, and which of the frames, shown at `times`, each output frame is.

    Every frame is kept once if that moves none by more than a frame. Otherwise frames are held
    so that motion keeps its speed. A short clip keeps its frames and is given a lower rate.
    """
    offsets = [time - times[0] for time in times]
    length = end - times[0]
    if len(times) > 1 and 0 < (lead := offsets[1] - 1 / nominal) <= _MAX_DECODER_DELAY / nominal:
        offsets[1:], length = [offset - lead for offset in offsets[1:]], length - lead
    order = list(range(len(times)))
    for rate in (nominal, (len(times) / length).limit_denominator(1001) or nominal):
        if all(abs(time * rate - index) <= 1 for index, time in enumerate([*offsets, length])):
            break
    else:
        gaps = sorted(b - a for a, b in pairwise([*offsets, length]))
        rate = Fraction(min(max(round(1 / gaps[len(gaps) // 10]), 1), MAX_RESAMPLED_RATE))
        order = [
            bisect_left(offsets, (slot + Fraction(1, 2)) / rate) - 1
            for slot in range(max(2, round(length * rate)))
        ]
        # Labels describe the first and the last frame, so neither may be passed over.
        order[0], order[-1] = 0, len(times) - 1
    return min(rate, Fraction(len(order), MIN_SECONDS)), order
