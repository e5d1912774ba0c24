"""An example plug-in. cvtool imports this in every build, so it imports nothing heavy."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates.yaml")
MANIFEST = Path(__file__).with_name("manifest.yaml")
