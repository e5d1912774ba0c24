"""The rules that turn a stored reply into a choice: ours, and those of a benchmark's authors."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from cvtool.errors import UsageError, choices_hint
from cvtool.eval.parsing import parse_choice
from cvtool.eval.prediction import Prediction
from cvtool.schemas.records import LETTERS, Item

DEFAULT = "default"
OFFICIAL = "official"

_TAGGED_LETTER = re.compile(r"<answer>\s*(?P<letter>[A-D])\s*</answer>", re.IGNORECASE)


@dataclass(frozen=True)
class Protocol:
    name: str
    choice: Callable[[Prediction, Item], str | None]
    # How many times in all an item is asked, until a reply holds a choice.
    attempts: int = 1


def _parsed(prediction: Prediction, item: Item) -> str | None:
    text = prediction.response or prediction.final_answer or ""
    return parse_choice(text, item.options, cut_off=prediction.truncated)


def _as_dsi_bench(prediction: Prediction, item: Item) -> str | None:
    """The first character of `final_answer`, case and all, so that `Answer: C` is A."""
    if prediction.final_answer is not None:
        letter = prediction.final_answer.strip()[:1]
    else:
        tagged = _TAGGED_LETTER.search(prediction.response or "")
        letter = tagged["letter"].upper() if tagged else ""
    return letter if letter and letter in LETTERS[: len(item.options)] else None


# By the benchmark's kind.
_OFFICIAL = {"dsi": Protocol(OFFICIAL, _as_dsi_bench, attempts=11)}


def protocol_for(kind: str, name: str) -> Protocol:
    if name == DEFAULT:
        return Protocol(DEFAULT, _parsed)
    if name != OFFICIAL:
        raise UsageError(f"--protocol {name!r}: {choices_hint(name, (DEFAULT, OFFICIAL))}")
    if kind not in _OFFICIAL:
        raise UsageError(f"A {kind} dataset has no official protocol. Leave out --protocol.")
    return _OFFICIAL[kind]
