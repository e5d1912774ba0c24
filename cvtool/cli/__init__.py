"""The command line. Each command parses its arguments, calls one function and prints."""

import click

from cvtool.cli.analyze import analyze
from cvtool.cli.analyze_seg import balance, gradcam, mmd, umap
from cvtool.cli.analyze_tracker import analyze_tracker
from cvtool.cli.annotate import annotate
from cvtool.cli.audit import audit_command
from cvtool.cli.augment import augment
from cvtool.cli.build import build
from cvtool.cli.build_seg import build_seg
from cvtool.cli.compare import compare_command
from cvtool.cli.evaluate import eval_command
from cvtool.cli.schema import schema
from cvtool.cli.track import track
from cvtool.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="cvtool")
def main() -> None:
    """Build, annotate and score benchmarks of spatial understanding."""


build.add_command(build_seg)
main.add_command(build)
main.add_command(eval_command)
main.add_command(compare_command)
main.add_command(audit_command)
main.add_command(augment)
main.add_command(annotate)
main.add_command(track)
main.add_command(analyze)
main.add_command(schema)
analyze.add_command(analyze_tracker)
for command in (gradcam, umap, mmd, balance):
    analyze.add_command(command)
