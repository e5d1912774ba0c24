"""The parts of a dataset card that are measured: annotators' agreement, and the audit."""

from typing import Any

from cvtool.errors import CvtoolError
from cvtool.export.card import table
from cvtool.export.context import Export


def agreement(export: Export) -> str:
    from cvtool.annotation.status import status
    from cvtool.annotation.workspace import FOLDER

    root = export.original.root
    figures = status(root, offline=True)["agreement"] if (root / FOLDER).is_dir() else {}
    if not figures:
        return "## Agreement\n\nNot measured: no task has the answers of two annotators."
    rows = [
        [name, "undefined" if f["alpha"] is None else f"{f['alpha']:.2f}", f"{f['tasks']:,}"]
        for name, f in figures.items()
    ]
    return "\n\n".join(
        [
            "## Agreement",
            "Krippendorff's alpha, over the whole dataset's tasks that several annotators did.",
            table(["Field", "Alpha", "Tasks"], rows),
        ]
    )


def audit(export: Export, is_wanted: bool) -> str:
    """Counts and overall scores only, since an option's own record tells withheld answers."""
    from cvtool.eval.audit.auditing import audit

    if not is_wanted:
        return "## Audit\n\nNot run."
    try:
        result = audit(export.original.root)
    except CvtoolError as error:
        export.notes.warn(f"The card has no audit: {error}")
        return "## Audit\n\nNot run."
    verdict = "found nothing" if result["clean"] else "has findings"
    parts = ["## Audit", f"`cvtool audit` of the whole dataset, with every split, {verdict}."]
    if overall := {n: f for n, f in result.get("metrics", {}).items() if "/" not in n}:
        header = ["Guesser that sees no media", "Accuracy", "95% interval", "Chance"]
        parts.append(table(header, (_guesser(name, figure) for name, figure in overall.items())))
    found = [
        [title, f"{len(result[name]):,}"] for name, title in _FINDINGS.items() if name in result
    ]
    parts.append(table(["Finding", "Count"], found))
    if any(figure["places"] < _FEW_PLACES for figure in overall.values()):
        parts.append(f"With fewer than {_FEW_PLACES} videos or places, these figures say little.")
    return "\n\n".join(parts)


_FEW_PLACES = 10
_FINDINGS = {
    "shortcuts": "Guessers above chance, overall or in a category",
    "duplicate_options": "Questions with the same option twice",
    "duplicate_clips": "Media that occurs twice",
    "duplicates": "Scenes that occur twice in a split",
    "leaks": "Leaks between splits",
    "shared_places": "Places in several splits",
}


def _guesser(name: str, figure: dict[str, Any]) -> list[str]:
    interval = f"{figure['low']:.1%} to {figure['high']:.1%}"
    return [name.replace("_", " "), f"{figure['value']:.1%}", interval, f"{figure['chance']:.1%}"]
