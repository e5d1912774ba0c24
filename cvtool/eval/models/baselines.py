"""Models that look at nothing."""

from collections.abc import Sequence
from typing import Any

from cvtool.errors import UsageError
from cvtool.eval.models.interface import Model, ModelSpec, Reply, Request
from cvtool.schemas.records import LETTERS
from cvtool.seeding import fraction


class _Baseline(Model):
    media = "none"
    batch_size = 1024
    deterministic = True

    def __init__(self, spec: ModelSpec) -> None:
        if spec.args:
            raise UsageError("A baseline takes no --model-arg. Its only setting is --seed.")
        super().__init__(spec)


class RandomModel(_Baseline):
    """Picks evenly among each item's own options."""

    def __init__(self, spec: ModelSpec) -> None:
        if spec.name:
            raise UsageError("Write --model random, with --seed N for other draws.")
        super().__init__(spec)

    def identity(self) -> dict[str, Any]:
        return {"seed": self.spec.seed}

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        draws = (fraction("random", self.spec.seed, r.id) * len(r.options) for r in requests)
        return [_tagged(LETTERS[int(draw)]) for draw in draws]


class ConstantModel(_Baseline):
    """Gives one letter, even to an item that does not offer it."""

    def __init__(self, spec: ModelSpec) -> None:
        if spec.name.upper() not in list(LETTERS):
            raise UsageError("Give the constant model one letter, as in --model constant:A.")
        super().__init__(spec)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [_tagged(self.spec.name.upper())] * len(requests)


def _tagged(letter: str) -> Reply:
    return Reply(f"<answer>{letter}</answer>")
