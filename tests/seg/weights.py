"""Real weights where they download, and tiny random ones of the architectures that do not."""

import importlib.util
import json
import string

from tests.support import unavailable

SIGLIP = "google/siglip-base-patch16-224"
_LAYERS = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2}
_LAYERS |= {"num_attention_heads": 2}
_LEVELS = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}


def require(*modules):
    for module in modules:
        if importlib.util.find_spec(module) is None:
            unavailable(f"{module} is not installed: run `make test-models`")


def download(name):
    require("torch", "transformers", "sentencepiece")
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(name, ignore_patterns=["*.bin", "*.pt"])
    except Exception as error:
        unavailable(f"{name} cannot be downloaded: {error}")
    return name


def _libraries():
    require("torch", "transformers")
    import torch
    import transformers

    torch.manual_seed(0)
    return torch, transformers


def _save(model, folder, processor, side=32):
    model.save_pretrained(folder)
    settings = {
        "image_processor_type": processor,
        **_LEVELS,
        "size": {"height": side, "width": side},
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def tiny_clip(folder, family="CLIP"):
    """`family` may also be CLIPSeg."""
    _, transformers = _libraries()
    letters = [*string.ascii_lowercase, "."]
    words = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    ends = {"bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    fields = {
        "text_config": {**_LAYERS, **ends, "vocab_size": len(words), "pad_token_id": 0},
        "vision_config": {**_LAYERS, "image_size": 32, "patch_size": 8},
        "projection_dim": 8,
    }
    if family == "CLIP":
        model = transformers.CLIPModel(transformers.CLIPConfig(**fields))
    else:
        config = transformers.CLIPSegConfig(**fields, extract_layers=[0, 1], reduce_dim=8)
        model = transformers.CLIPSegForImageSegmentation(config)
    vocabulary = {word: index for index, word in enumerate(words)}
    transformers.CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    return _save(model, folder, "ViTImageProcessor")


def tiny_segformer(folder, labels, favourite):
    torch, transformers = _libraries()
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    config = transformers.SegformerConfig(id2label=dict(enumerate(labels)), **sizes)
    model = transformers.SegformerForSemanticSegmentation(config)
    with torch.no_grad():
        model.decode_head.classifier.bias[favourite] = 100
    return _save(model, folder, "SegformerImageProcessor")


def tiny_mask2former(folder, labels, favourite):
    torch, transformers = _libraries()
    stages = [f"stage{number}" for number in range(1, 5)]
    backbone = transformers.SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=1, out_features=stages
    )
    sizes = dict.fromkeys(
        ("feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"), 32
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        id2label=dict(enumerate(labels)),
        **{"encoder_layers": 1, "decoder_layers": 2, "num_queries": 4, **sizes},
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    with torch.no_grad():
        model.class_predictor.bias[favourite] = 100
    return _save(model, folder, "Mask2FormerImageProcessor", 64)
