"""Trains SmolVLM on a `trl` export: supervised first, then GRPO, with one LoRA adapter.

pip install ".[models]" trl
python examples/training/train_smolvlm.py EXPORT --out adapter
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, Image, List, load_dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForImageTextToText, AutoProcessor
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from cvtool.eval.reward import trl_reward


def load_examples(export: Path) -> Dataset:
    rows = load_dataset("json", data_files=str(export / "train.jsonl"), split="train")
    rows = rows.map(lambda row: {"images": [str(export.resolve() / p) for p in row["images"]]})
    return rows.cast_column("images", List(Image()))


def logged(trainer: Any, name: str) -> list[float]:
    return [round(entry[name], 4) for entry in trainer.state.log_history if name in entry]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("export", type=Path, help="from cvtool export --format trl")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--sft-steps", type=int, default=4)
    parser.add_argument("--grpo-steps", type=int, default=2)
    parser.add_argument("--generations", type=int, default=2, help="replies to each question")
    parser.add_argument("--max-tokens", type=int, default=256, help="of each reply")
    arguments = parser.parse_args()

    examples = load_examples(arguments.export)
    # One tile a picture, as `cvtool eval` gives it, and not up to 17.
    processor = AutoProcessor.from_pretrained(arguments.model, do_image_splitting=False)
    base = AutoModelForImageTextToText.from_pretrained(arguments.model, dtype=torch.float32)
    layers = r".*text_model.*\.(q|k|v|o)_proj"
    model = get_peft_model(base, LoraConfig(r=16, lora_alpha=32, target_modules=layers))
    shared = {
        "output_dir": str(arguments.out),
        "use_cpu": not torch.cuda.is_available(),
        "bf16": torch.cuda.is_available(),
        "gradient_checkpointing": False,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
    }

    supervised = SFTTrainer(
        model,
        SFTConfig(
            **shared,
            max_steps=arguments.sft_steps,
            per_device_train_batch_size=1,
            learning_rate=1e-3,
            max_length=None,  # A limit could cut through a picture's tokens.
        ),
        train_dataset=examples.select_columns(["prompt", "completion", "images"]),
        processing_class=processor,
    )
    supervised.train()

    reinforced = GRPOTrainer(
        model,
        trl_reward,
        GRPOConfig(
            **shared,
            max_steps=arguments.grpo_steps,
            per_device_train_batch_size=arguments.generations,
            num_generations=arguments.generations,
            max_completion_length=arguments.max_tokens,
            learning_rate=1e-5,
        ),
        train_dataset=examples.select_columns(["prompt", "answer", "images"]),
        processing_class=processor,
    )
    reinforced.train()

    model.save_pretrained(arguments.out)
    processor.save_pretrained(arguments.out)
    print(json.dumps({"loss": logged(supervised, "loss"), "reward": logged(reinforced, "reward")}))


if __name__ == "__main__":
    main()
