"""Masks as runs of equal pixels, of which a real mask has about one for every hundred pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]


def joint_runs(*masks: NDArray[Any]) -> tuple[list[NDArray[Any]], NDArray[np.intp]]:
    """Each mask's value along the stretches in which none of them changes, and their lengths."""
    first, *others = flat = [mask.ravel() for mask in masks]
    is_start = np.empty(first.size + 1, bool)
    is_start[0] = is_start[-1] = True
    inner = is_start[1:-1]
    np.not_equal(first[1:], first[:-1], out=inner)
    for other in others:
        inner |= other[1:] != other[:-1]
    edges = is_start.nonzero()[0]
    starts = edges[:-1]
    return [values[starts] for values in flat], edges[1:] - starts


def count_pairs(
    rows: NDArray[np.uint8], columns: NDArray[np.uint8], lengths: NDArray[np.intp], classes: int
) -> Counts:
    """Pixels by pair of ids. The last row and column collect 255."""
    side = classes + 1
    cells = np.minimum(rows, classes, dtype=np.intp) * side + np.minimum(columns, classes)
    # The weights are summed as doubles, which are exact to 2**53 pixels.
    return np.bincount(cells, lengths, side * side).astype(np.int64).reshape(side, side)


def confusion(truth: NDArray[np.uint8], predicted: NDArray[np.uint8], classes: int) -> Counts:
    """Rows are the truth. Ids must be below `classes`, or 255."""
    (rows, columns), lengths = joint_runs(truth, predicted)
    return count_pairs(rows, columns, lengths, classes)


def count_values(mask: NDArray[Any]) -> dict[int, int]:
    (values,), lengths = joint_runs(mask)
    present, index = np.unique(values, return_inverse=True)
    return dict(zip(present.tolist(), map(int, np.bincount(index, lengths)), strict=True))
