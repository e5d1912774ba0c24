"""What a model is to be asked, and which of its stored replies still count."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from cvtool.errors import UsageError
from cvtool.eval import prompts
from cvtool.eval.benchmark import DIGEST_LENGTH, Benchmark, media_digest, question_digest
from cvtool.eval.frames import FrameCache
from cvtool.eval.models import MODELS, ModelSpec, Request
from cvtool.eval.models.interface import secrets_in
from cvtool.eval.prediction import Prediction
from cvtool.eval.protocols import OFFICIAL, Protocol
from cvtool.eval.settings import Settings
from cvtool.media.sampling import Sampling
from cvtool.schemas.records import Item
from cvtool.seeding import digest, shuffled


class Plan:
    """Making one checks the model's name, its settings and the media, and asks nothing."""

    def __init__(
        self,
        benchmark: Benchmark,
        items: Sequence[Item],
        model: str,
        protocol: Protocol,
        settings: Settings,
        seed: int,
    ) -> None:
        self.benchmark = benchmark
        self.items = items
        self.protocol = protocol
        self.settings = settings
        self._seed = seed
        self._official = protocol.name == OFFICIAL
        prompt_file = None if settings.prompt is None else Path(settings.prompt)
        self._template = prompts.template_for(settings.mode, self._official, prompt_file)

        kind, _, name = model.partition(":")
        temperature = float(settings.temperature)
        spec = ModelSpec(
            name, settings.model_args, temperature, settings.max_tokens, seed, self._official
        )
        self.model = MODELS.get(kind)(spec)
        self.media = "none" if settings.control == "text-only" else self.model.media
        sampling = self._sampling()

        paths = dict.fromkeys(path for item in items for path in item.media)
        self._checksums = {} if self.media == "none" else benchmark.hash_media(paths)
        self._cache = FrameCache(benchmark.root, self._checksums, sampling)
        uses_seed = settings.control == "shuffled" or temperature > 0
        self.setup: dict[str, Any] = {
            "model": model,
            "identity": self.model.identity(),
            "protocol": protocol.name,
            "prompt": self._template,
            "media": self.media,
            "control": settings.control,
            "sampling": asdict(sampling) if self.media == "frames" else None,
            "temperature": temperature,
            "max_tokens": settings.max_tokens,
            "seed": seed if uses_seed else None,
        }
        # An argument that is only named like a secret, such as `stop_token`, changes the model.
        unstored = sorted(secrets_in(settings.model_args))
        self.setup_digest = digest(self.setup, unstored)[:DIGEST_LENGTH]
        self.attempts = 1 if self.model.deterministic else protocol.attempts

    def _sampling(self) -> Sampling:
        given = self.settings
        sampling = Sampling(float(given.fps), given.frames, given.max_frames, given.frame_size)
        if self.media == "video" and (given.control or sampling != Sampling()):
            raise UsageError(
                "This model is given the video file, and picks its own frames. Leave out "
                "--control, --fps, --frames, --max-frames and --frame-size, or give it frames."
            )
        return replace(sampling, frames=1) if given.control == "one-frame" else sampling

    def stamp(self, item: Item) -> dict[str, Any]:
        """The fields that tie a reply to what was asked."""
        return {
            "id": item.id,
            "question_digest": question_digest(item),
            "media_digest": media_digest(item, self._checksums) if self._checksums else None,
            "setup_digest": self.setup_digest,
        }

    def sort_stored(
        self, stored: Sequence[Prediction]
    ) -> tuple[dict[str, Prediction], dict[str, int]]:
        """The replies that stand, and the attempts already spent on items that have none."""
        selected = {item.id for item in self.items}
        standing: dict[str, Prediction] = {}
        spent: dict[str, int] = {}
        for reply in stored:
            item = self.benchmark.by_id.get(reply.id)
            if item is None or reply.error or reply.setup_digest != self.setup_digest:
                continue
            stamp = self.stamp(item)
            # Media outside the selection was not read, and is checked when it is selected.
            same_media = reply.media_digest == stamp["media_digest"] or item.id not in selected
            if reply.question_digest == stamp["question_digest"] and same_media:
                if self.is_final(reply, item):
                    standing[item.id] = reply
                else:
                    spent[item.id] = max(spent.get(item.id, 0), reply.attempt or 1)
        return standing, spent

    def is_final(self, reply: Prediction, item: Item) -> bool:
        return (reply.attempt or 1) >= self.attempts or bool(self.protocol.choice(reply, item))

    def prepare(self, items: Sequence[Item]) -> None:
        if self.media == "frames":
            self._cache.prepare(items)
        elif self.media == "video":
            # One frame of each is enough to learn, before paying, that the file plays to its end.
            FrameCache(self.benchmark.root, self._checksums, Sampling(frames=1)).prepare(items)

    def count_frames(self, items: Sequence[Item]) -> int:
        return sum(map(self._cache.count, items)) if self.media == "frames" else 0

    def request(self, item: Item) -> Request:
        prompt = prompts.render(self._template, item, self._official)
        request = Request(item.id, prompt, item.question, tuple(item.options), media=item.media)
        if self.media != "none" and self.settings.control is None and item.media:
            request = replace(request, video=self.benchmark.root / item.media[0])
        if self.media != "frames":
            return request
        sample = self._cache.load(item)
        frames = sample.jpegs
        if self.settings.control == "shuffled":
            # The times stay in order, or they would give the true order away.
            frames = shuffled(frames, "frames", self._seed, item.id)
        return replace(request, frames=frames, times=sample.times)
