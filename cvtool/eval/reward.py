"""The reward for reinforcement learning: 0.9 for the right answer, and 0.1 for the right form."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

ACCURACY_WEIGHT, FORMAT_WEIGHT = 0.9, 0.1

_TAG = re.compile(r"<answer>([^<>]{0,200})</answer>", re.IGNORECASE)
_LETTER = re.compile(r"\(?([A-Z])[.)]?", re.IGNORECASE)


def reward(completion: str, answer: str) -> float:
    """Right is one tag that holds the true letter alone, so that listing letters earns nothing.

    The right form is some reasoning, and then that one tag with a letter, at the very end.
    """
    tags = list(_TAG.finditer(completion))
    letter = _LETTER.fullmatch(tags[0][1].strip()) if len(tags) == 1 else None
    if letter is None:
        return 0.0
    before, after = completion[: tags[0].start()], completion[tags[0].end() :]
    is_right = letter[1].upper() == answer.strip().upper()
    return ACCURACY_WEIGHT * is_right + FORMAT_WEIGHT * bool(before.strip() and not after.strip())


def trl_reward(completions: Sequence[Any], answer: Sequence[str], **_: Any) -> list[float]:
    """For TRL's `reward_funcs`, which passes on the dataset's `answer` column."""
    return [reward(_text(each), truth) for each, truth in zip(completions, answer, strict=True)]


def compute_score(
    data_source: str, solution_str: str, ground_truth: str, extra_info: Any = None, **_: Any
) -> float:
    """For verl's `custom_reward_function`, which calls it by these names."""
    return reward(solution_str, ground_truth)


def _text(content: Any) -> str:
    """A completion is a text, or messages, whose content may be in parts."""
    if isinstance(content, Mapping):
        return _text(content.get("content", content.get("text")))
    return "".join(map(_text, content)) if isinstance(content, list) else str(content or "")
