"""Training examples in the layouts of TRL, LLaMA-Factory and verl."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from cvtool.errors import UsageError
from cvtool.export.context import Export
from cvtool.export.training.examples import Course, Example, examples

_ROWS_A_BATCH = 256


def _about(example: Example) -> dict[str, Any]:
    written = {"written_by": example.written_by} if example.written_by else {}
    return {"id": example.id, "category": example.category, **written}


def _marked(example: Example) -> str:
    """One marker for each picture, and none from a user's own text."""
    return "<image>" * len(example.images) + re.sub(
        "<(image|video|audio)>", r"(\1)", example.prompt
    )


def _messages(example: Example) -> list[dict[str, str]]:
    user = {"role": "user", "content": _marked(example)}
    return (
        [user, {"role": "assistant", "content": example.completion}]
        if example.completion
        else [user]
    )


def trl(
    job: Export,
    style: str = "structured",
    stage: str = "sft",
    teacher: str | None = None,
    model_args: Mapping[str, Any] | None = None,
) -> None:
    for example in examples(job, Course(style, stage, teacher, model_args or {})):
        parts = [
            *[{"type": "image"}] * len(example.images),
            {"type": "text", "text": example.prompt},
        ]
        row = {"prompt": [{"role": "user", "content": parts}], "images": example.images}
        if example.completion:
            reply = [{"type": "text", "text": example.completion}]
            row["completion"] = [{"role": "assistant", "content": reply}]
        job.folder.append(
            f"{example.split}.jsonl", {**row, "answer": example.answer, **_about(example)}
        )
    job.usage = (
        "Each split is a JSON Lines file for TRL. `images` are paths from this folder: open them "
        "before training. The reward for GRPO is `cvtool.eval.reward.trl_reward`."
    )


def llama_factory(
    job: Export,
    style: str = "structured",
    stage: str = "sft",
    teacher: str | None = None,
    model_args: Mapping[str, Any] | None = None,
) -> None:
    if stage == "rl":
        raise UsageError("LLaMA-Factory takes no reward by rule. For --stage rl, use trl or verl.")
    splits = set()
    for example in examples(job, Course(style, stage, teacher, model_args or {})):
        row = {"messages": _messages(example), "images": example.images, **_about(example)}
        job.folder.append(f"{example.split}.jsonl", row)
        splits.add(example.split)
    tags = {
        "role_tag": "role",
        "content_tag": "content",
        "user_tag": "user",
        "assistant_tag": "assistant",
    }
    layout = {"formatting": "sharegpt", "columns": {"messages": "messages", "images": "images"}}
    info = {
        f"{job.name}_{s}": {"file_name": f"{s}.jsonl", **layout, "tags": tags}
        for s in sorted(splits)
    }
    job.folder.write_json("dataset_info.json", info)
    job.usage = (
        "In LLaMA-Factory, set `dataset_dir` to this folder, and `dataset` to one of: "
        f"{', '.join(info)}."
    )


def verl(
    job: Export,
    style: str = "structured",
    stage: str = "rl",
    teacher: str | None = None,
    model_args: Mapping[str, Any] | None = None,
) -> None:
    import pyarrow
    import pyarrow.parquet

    waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
    writers: dict[str, Any] = {}
    with ExitStack() as stack:

        def flush(split: str) -> None:
            table = pyarrow.Table.from_pylist(waiting.pop(split))
            if split not in writers:
                path = job.folder.path(f"{split}.parquet")
                writers[split] = stack.enter_context(
                    pyarrow.parquet.ParquetWriter(path, table.schema)
                )
            writers[split].write_table(table)

        for index, example in enumerate(
            examples(job, Course(style, stage, teacher, model_args or {}))
        ):
            pictures = [
                {"bytes": job.folder.path(n).read_bytes(), "path": n} for n in example.images
            ]
            waiting[example.split].append(
                {
                    "data_source": "cvtool/crossview",
                    "messages" if example.completion else "prompt": _messages(example),
                    "images": pictures,
                    "ability": "spatial",
                    "reward_model": {"style": "rule", "ground_truth": example.answer},
                    "extra_info": {"split": example.split, "index": index, **_about(example)},
                }
            )
            if len(waiting[example.split]) == _ROWS_A_BATCH:
                flush(example.split)
        for split in list(waiting):
            flush(split)
    job.usage = (
        "Each split is a Parquet file for verl, with its pictures inside. Set "
        "`custom_reward_function.path` to cvtool's `eval/reward.py`, which has `compute_score`."
    )
