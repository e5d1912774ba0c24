"""What several annotators agree on. Each function gives None for a tie."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import median
from typing import TypeVar

from cvtool.annotation.boxes import SAME_OBJECT, mean_track, track_overlap
from cvtool.annotation.task import Subject

T = TypeVar("T", bound=Hashable)


def majority(values: Sequence[T]) -> T | None:
    """The value that more than half gave."""
    value, count = Counter(values).most_common(1)[0]
    return value if 2 * count > len(values) else None


def common_span(spans: Sequence[tuple[int, int]]) -> tuple[int, int] | None:
    """The longest run of frames that most kept, if that is half of a typical span or more."""
    edges = sorted({edge for first, last in spans for edge in (first, last)})
    runs = [
        (first, last)
        for first in edges
        for last in edges
        if first < last and 2 * sum(a <= first and last <= b for a, b in spans) > len(spans)
    ]
    longest = max(runs, key=lambda run: run[1] - run[0], default=None)
    typical = median(last - first + 1 for first, last in spans)
    return longest if longest and 2 * (longest[1] - longest[0] + 1) >= typical else None


def common_objects(by_annotator: Sequence[Sequence[Subject]]) -> list[Subject] | None:
    """The objects that most boxed, each with their mean box and its commonest name."""
    clusters: list[list[Subject]] = []
    for subjects in by_annotator:
        scored = [
            (max(track_overlap(subject.track, member.track) for member in cluster), own, index)
            for own, subject in enumerate(subjects)
            for index, cluster in enumerate(clusters)
        ]
        joins: dict[int, int] = {}
        for score, own, index in sorted(scored, reverse=True):
            if score >= SAME_OBJECT and own not in joins and index not in joins.values():
                joins[own] = index
        for own, subject in enumerate(subjects):
            if own in joins:
                clusters[joins[own]].append(subject)
            else:
                clusters.append([subject])
    if any(2 * len(cluster) == len(by_annotator) for cluster in clusters):
        return None
    agreed = [_merged(cluster) for cluster in clusters if 2 * len(cluster) > len(by_annotator)]
    names = {str(subject.name).casefold() for subject in agreed}
    return agreed if len(names) == len(agreed) else None


def _merged(cluster: Sequence[Subject]) -> Subject:
    counts = Counter(str(subject.name).casefold() for subject in cluster)
    named = max(cluster, key=lambda subject: counts[str(subject.name).casefold()])
    return Subject(name=named.name, track=mean_track([subject.track for subject in cluster]))
