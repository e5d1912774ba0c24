"""Reasoning styles, depth maps and miniatures."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image

import cvtool
from tests.crossview.places import noise
from tests.crossview.release import write_release
from tests.eval.endpoint import completion
from tests.seg.weights import require
from tests.support import read_jsonl, run_cvtool


def pixels(picture):
    return np.array(Image.open(io.BytesIO(picture)).convert("RGB"), float)


def ask(dataset, out="run", **options):
    return cvtool.evaluate(dataset, model="openai:m", out=out, report=False, **options)


def test_styles_and_views_stand_side_by_side(towns, endpoint):
    endpoint.respond = lambda call: completion(
        "Box A is at [0.1, 0.2, 0.3, 0.4].<answer>B</answer>"
    )
    aids = {"structured": {"mode": "structured"}, "imagination": {"mode": "imagination"}}
    aids |= {view: {"extra_view": view} for view in ("depth", "miniature")}
    for (name, aid), words in zip(aids.items(), ("Objects:", "Projection:", "depth", "table")):  # noqa: B905
        endpoint.calls.clear()
        assert ask(towns, name, category="location", **aid)["counts"]["unparsed"] == 0
        assert {(words in c.prompt, len(c.media)) for c in endpoint.calls} == {
            (True, 1 + ("extra_view" in aid))
        }
    shown = run_cvtool("compare", *aids, env={"COLUMNS": "200"}).stdout
    assert all(f"openai:m ({name})" in shown for name in aids)


def test_exact_depth_is_bright_when_near_and_is_mirrored_with_its_view(towns, endpoint):
    ask(towns, category="symmetry", limit=2, extra_view="depth", concurrency=1)
    plain, flipped = (pixels(call.media[1]).sum(axis=2) for call in endpoint.calls)
    assert plain[-10:].mean() > plain[200:210].mean() > plain.min() + 20
    assert np.abs(plain - flipped[:, ::-1]).mean() < 5 < np.abs(plain - flipped).mean()


def test_the_users_own_pictures(tmp_path, endpoint):
    release = write_release(tmp_path / "CVSBench")
    options = {"category": "roof", "extra_view": "miniature", "extra_view_from": "own"}
    noise(tmp_path / "own/0839/gen_2.png", (20, 20))
    with pytest.raises(cvtool.CvtoolError, match="have no miniature: 0839/gen_1"):
        ask(release, **options)
    noise(tmp_path / "own/0839/gen_1.png", (30, 20))
    ask(release, **options)
    assert [pixels(call.media[1]).shape for call in endpoint.calls] == [(20, 30, 3)]


def test_a_miniature_is_paid_for_once(tmp_path, endpoint, monkeypatch):
    edits, drawn = [], noise(tmp_path / "model.png", (40, 30)).read_bytes()

    class Editor(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            edits.append((self.path, self.headers["Authorization"]))
            body = json.dumps(
                {"created": 0, "data": [{"b64_json": base64.b64encode(drawn).decode()}]}
            )
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

    release = write_release(tmp_path / "CVSBench")
    with HTTPServer(("127.0.0.1", 0), Editor) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("CVTOOL_IMAGE_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        for out in ("first", "second"):
            ask(release, out, category="roof", extra_view="miniature", extra_view_from="openai:e")
        server.shutdown()
    assert edits == [("/v1/images/edits", "Bearer none")]
    assert [pixels(call.media[1]).shape for call in endpoint.calls] == [(30, 40, 3)] * 2


def test_a_depth_model_gives_what_transformers_itself_does(tmp_path, endpoint):
    """Depth Anything's architecture, with random weights."""
    require("torch", "transformers")
    import torch
    import transformers

    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        image_size=56,
        out_indices=[1, 2],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        reassemble_factors=[2, 1],
        neck_hidden_sizes=[8, 8],
        fusion_hidden_size=8,
        head_hidden_size=8,
        initializer_range=0.3,
    )
    model = transformers.DepthAnythingForDepthEstimation(config).eval()
    model.head.conv3.weight.data.abs_()
    model.save_pretrained(tmp_path / "depth")
    levels = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (tmp_path / "depth/preprocessor_config.json").write_text(json.dumps(levels))

    release = write_release(tmp_path / "CVSBench")
    ask(release, category="roof", extra_view="depth", extra_view_from=f"hf:{tmp_path / 'depth'}")
    view, depth = map(pixels, endpoint.calls[0].media)
    small = np.array(Image.fromarray(view.astype(np.uint8)).resize((56, 56)), np.float32)
    given = torch.tensor((small / 255 - 0.5) / 0.25).permute(2, 0, 1)[None]
    expected = model(pixel_values=given).predicted_depth[0].detach().numpy()
    shown = np.array(Image.fromarray(depth.astype(np.uint8)).convert("L").resize((56, 56)))
    assert np.corrcoef(expected.ravel(), shown.ravel())[0, 1] > 0.9
    assert len(read_jsonl(tmp_path / "run/predictions.jsonl")) == 1
