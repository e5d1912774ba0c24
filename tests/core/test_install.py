"""The wheel, as a user gets it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.dsi.footage import tiny_video
from tests.support import unavailable

PLUGIN = """
from pathlib import Path
TEMPLATES = Path(__file__).with_name("extra.yaml")

def find_videos(root):
    yield from (root.video(path) for path in root.files if path.suffix == ".clip")
"""


@pytest.fixture
def wheel(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    return next(tmp_path.glob("*.whl"))


def test_a_clean_install_builds_and_scores_all_three_benchmarks(wheel, tmp_path):
    python, uv = tmp_path / "env/bin/python", [find_uv_bin(), "--no-config"]
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    install = [*uv, "pip", "install", "--python", python, wheel]
    # Only pip knows an index that pip's own settings name.
    by_pip = [sys.executable, "-m", "pip", "--python", python, "install", wheel]
    if subprocess.call(install) and subprocess.call(by_pip):
        unavailable("the wheel's dependencies cannot be installed")
    work = tmp_path / "work"
    work.mkdir()

    def run(words):
        command = [python.with_name("cvtool"), *words.split(), "--json"]
        alone = {"PATH": "", "HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=work, env=alone, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    for name, metric in {"dsi": "accuracy", "crossview": "box_iou", "seg": "miou"}.items():
        built = run(f"build {name} --count 2 --jobs 1 --out {name}")
        scores = run(f"eval {name} --model random --out {name}-run")
        assert (
            0
            < scores["counts"]["answered"]
            == scores["counts"]["items"]
            <= built["counts"]["items"]
        )
        assert 0 <= scores["metrics"][metric]["value"] < 1
        assert (work / f"{name}-run/report.html").is_file()
    assert run("export crossview --format hf --no-audit --out published")["items"]
    assert run("verify crossview --jobs 1")["ok"]


def test_the_wheel_works_from_any_folder_without_ffmpeg_and_takes_plugins(wheel, tmp_path):
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert (site / "cvtool/data_manifest.yaml").is_file()

    (site / "plugin.py").write_text(PLUGIN)
    (site / "extra.yaml").write_text("id: extra\nextends: distance\n")
    (site / "plugin-1.dist-info").mkdir()
    (site / "plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    (site / "plugin-1.dist-info/entry_points.txt").write_text(
        "[cvtool.dsi_sources]\nmine = plugin:find_videos\n"
        "[cvtool.dsi_templates]\nmine = plugin:TEMPLATES\n"
    )
    tiny_video(tmp_path / "work/a.mp4").rename(tmp_path / "work/a.clip")
    (tmp_path / "work/labels.csv").write_text("video,distance\na.clip,closer\n")
    # No main guard: workers must not run a user's script again.
    (tmp_path / "work/script.py").write_text(
        "import cvtool, json\n"
        "cvtool.build('dsi', sources='mine=.', labels='labels.csv')\n"
        "templates = [item.tags['template'] for item in cvtool.load('out').items]\n"
        "print(json.dumps([cvtool.__file__, templates]))"
    )
    environment = {**os.environ, "PYTHONPATH": str(site), "PATH": ""}
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path / "work", env=environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    location, templates = json.loads(result.stdout)
    assert Path(location).is_relative_to(site)
    assert templates == ["distance"] * 4 + ["extra"] * 4


def test_help_imports_nothing_heavy():
    code = "import sys, cvtool.cli; print(*{'av', 'cv2', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
