"""From outcomes to the content of `scores.json`, with the warnings that its figures need."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cvtool.eval.benchmark import Benchmark
from cvtool.eval.notes import Notes, some
from cvtool.eval.outcomes import Outcome, count, judge
from cvtool.eval.prediction import Prediction
from cvtool.eval.protocols import DEFAULT, OFFICIAL, Protocol, protocol_for
from cvtool.eval.stats.accuracy import GROUP_SIZE, accuracies, coverages
from cvtool.eval.stats.consistency import consistencies
from cvtool.eval.stats.diagnoses import diagnose

# With fewer source videos than this, the intervals have not been shown to hold their level.
FEW_PLACES = 10


def score(
    benchmark: Benchmark,
    outcomes: Sequence[Outcome],
    predictions: Mapping[str, Prediction],
    protocol: Protocol,
    notes: Notes,
) -> dict[str, Any]:
    metrics = accuracies(outcomes) | coverages(outcomes) | consistencies(outcomes)
    replies = [outcome.prediction for outcome in outcomes if outcome.prediction]
    for message in _cautions(outcomes, replies, metrics):
        notes.warn(message)
    return {
        "counts": count(outcomes),
        "metrics": metrics,
        "diagnoses": diagnose(outcomes),
        "other_protocol": _other_protocol(benchmark, outcomes, predictions, protocol),
        "origins": dict(Counter(outcome.item.origin for outcome in outcomes)),
        "usage": {
            "prompt_tokens": sum(reply.prompt_tokens or 0 for reply in replies),
            "completion_tokens": sum(reply.completion_tokens or 0 for reply in replies),
        },
    }


def _other_protocol(
    benchmark: Benchmark,
    outcomes: Sequence[Outcome],
    predictions: Mapping[str, Prediction],
    protocol: Protocol,
) -> dict[str, Any] | None:
    """The same replies under the other rules, where those apply and judge any item otherwise."""
    if protocol.name == DEFAULT and benchmark.release is None:
        return None
    other = protocol_for(benchmark.kind, OFFICIAL if protocol.name == DEFAULT else DEFAULT)
    rejudged = judge([outcome.item for outcome in outcomes], predictions, other)
    differing = sum(a.correct != b.correct for a, b in zip(outcomes, rejudged, strict=True))
    if not differing:
        return None
    return {
        "protocol": other.name,
        "items_judged_otherwise": differing,
        "counts": count(rejudged),
        "metrics": accuracies(rejudged, ["category"]),
    }


def _cautions(
    outcomes: Sequence[Outcome], replies: Sequence[Prediction], metrics: Mapping[str, Any]
) -> Iterator[str]:
    total = len(outcomes)
    for status, what in (
        ("missing", "have no prediction"),
        ("failed", "failed"),
        ("unparsed", "have a reply that names no single option"),
    ):
        if ids := [o.item.id for o in outcomes if o.status == status and not o.abstained]:
            yield f"{len(ids):,} of {total:,} items {what}, and count as wrong: {some(ids, 2)}."
    if abstained := sum(outcome.abstained for outcome in outcomes):
        yield f"The model abstains on {abstained:,} of {total:,} items, which count as wrong."
    if errors := Counter(reply.error for reply in replies if reply.error):
        yield f"The commonest failure was: {errors.most_common(1)[0][0].rstrip('.')}."
    if truncated := sum(reply.truncated for reply in replies):
        yield f"{truncated:,} replies were truncated at the token limit. Raise --max-tokens."
    if dropped := sum(bool(reply.media_dropped) for reply in replies):
        yield (
            f"{dropped:,} requests used too few prompt tokens to have held their media. The server "
            "may have dropped it, so that the model answered blind."
        )
    grouped = metrics["group_accuracy"]["n"] * GROUP_SIZE if "group_accuracy" in metrics else 0
    if grouped < total:
        yield (
            f"{total - grouped:,} items are in groups that lack one of each of the four variants. "
            "Group-wise accuracy leaves them out."
        )
    if by_model := sum(outcome.item.origin == "model" for outcome in outcomes):
        yield (
            f"{by_model:,} items have labels that a model made. If it is the model scored here, "
            "they measure its agreement with itself: see the slices by origin."
        )
    if (places := metrics["accuracy"]["places"]) < FEW_PLACES:
        yield f"The items come from only {places} source video(s), so the intervals are rough."
