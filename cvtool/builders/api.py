"""`cvtool.build`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cvtool.builders.summary import BuildSummary
from cvtool.errors import UsageError
from cvtool.registry import Registry

# Takes the output folder (None for the default), the recipe's given fields, and a worker count.
Builder = Callable[[Path | None, Mapping[str, Any], int | None], BuildSummary]

BUILDERS: Registry[Builder] = Registry(
    "benchmark",
    "cvtool.builders",
    {"dsi": "cvtool.builders.dsi.build:build", "seg": "cvtool.builders.seg.build:build"},
)


def build(
    benchmark: str,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    **recipe: Any,
) -> BuildSummary:
    """Build or regenerate a dataset folder, as `cvtool build` does.

    `recipe` takes the fields of the benchmark's recipe, such as `sources={"posed": path}`,
    `labels=[path]`, `seed` and `count`. One that is left out, or None, keeps its stored value.
    """
    if jobs is not None and jobs < 1:
        raise UsageError("jobs must be 1 or more.")
    given = {name: value for name, value in recipe.items() if value is not None}
    return BUILDERS.get(benchmark)(None if out is None else Path(out), given, jobs)
