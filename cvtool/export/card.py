"""An export's README: what it holds, where that came from, and how far it can be trusted."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from cvtool.export.context import MISSING_MEDIA, Export
from cvtool.export.folder import CHECKSUMS
from cvtool.version import __version__

README = "README.md"

ABOUT = {
    "dsi": "Questions on how a camera and an object move in a short clip. Each is asked in four "
    "variants: as it is, mirrored, reversed, and both.",
    "crossview": "Questions that relate a satellite view to a street view of the same place.",
    "seg": "Semantic segmentation across viewpoint, sensor and weather. A mask holds a class id "
    "for each pixel, and 255 where it is not scored.",
}
_ORIGINS = {
    "human": "People",
    "pose": "Exact geometry",
    "source": "The source dataset's own labels",
    "model": "A model",
    "withheld": "Withheld",
}


def plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    escaped = re.sub(r"([\\`*_\[\]|#$~&])", r"\\\1", " ".join(str(text).split()))
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([plain(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def card(export: Export, *sections: str) -> str:
    """Call when every row is written. `sections` go after those that every export has."""
    parts = [
        f"# {plain(export.title)}",
        ABOUT.get(export.benchmark, ""),
        f"Version {plain(export.settings.version)}, exported as `{export.format}` by cvtool "
        f"{__version__}. `sha256sum -c {CHECKSUMS}` checks the files.",
        *(["## Use", export.usage] if export.usage else []),
        *_contents(export),
        *_sources(export),
        *sections,
    ]
    return "\n\n".join(filter(None, parts))


def _contents(export: Export) -> list[str]:
    counts = +export.counts
    splits: Counter[str] = Counter()
    for (split, _), count in counts.items():
        splits[split] += count
    origins = [name for name in _ORIGINS if any(origin == name for _, origin in counts)]
    rows = [
        [split, f"{total:,}", *(f"{counts[split, origin]:,}" for origin in origins)]
        for split, total in sorted(splits.items())
    ]
    parts = [
        "## Items, and where their labels came from",
        table(["Split", "Items", *(_ORIGINS[origin] for origin in origins)], rows),
    ]
    if export.settings.reviewed:
        parts.append("Only questions that passed review are included.")
    if "model" in origins:
        parts.append("Model-labelled answers may be wrong, and favour the model that gave them.")
    if "withheld" in origins:
        parts.append("Send replies to withheld items, each with its id, to the publisher to score.")
    parts += [f"Left out: {n:,}, because {plain(why)}." for why, n in export.left_out.items()]
    return parts


def _sources(export: Export) -> list[str]:
    has_files = export.format not in ("recipe", "geojson")
    rows = [
        [name, "included" if terms.included and has_files else "left out", terms.licence]
        for name, terms in export.terms.items()
    ]
    parts = ["## Sources and licences", table(["Source", "Media", "Licence"], rows)]
    if MISSING_MEDIA in export.folder:
        parts.append(f"`{MISSING_MEDIA}` says where in its source each file that is left out lies.")
    credits = [
        f"- {plain(name)}: {plain(terms.citation or '')} {_link(terms.home)}".rstrip()
        for name, terms in export.terms.items()
        if terms.citation or terms.home
    ]
    return [*parts, "\n".join(credits)]


def _link(address: str | None) -> str:
    is_safe = re.fullmatch(r"https?://[^\s<>]+", address or "")
    return f"<{address}>" if is_safe else plain(address or "")
