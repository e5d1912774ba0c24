"""Words for sides, as they read in a mirror. English only."""

import re

SIDE = re.compile(r"\b(left|right)(?=(?:most|hand|side|wards?)?\b)", re.IGNORECASE)
_COMPASS = re.compile(
    r"(?:\b|(?<=\bnorth)|(?<=\bsouth))(east|west)(?=(?:ern(?:most)?|erly|most|wards?|bound)?\b)",
    re.IGNORECASE,
)
_OPPOSITES = {"left": "right", "right": "left", "east": "west", "west": "east"}
# Where such a word names no side, or where swapping words cannot give the mirror image.
_UNMIRRORED = re.compile(
    r"\b(?:right[ -](?:next|beside|behind|by|at|in|on|over|under|above|below|across|opposite|there|"
    r"after|before|up|against|near|outside|angled?)|left (?:over|standing|open|empty|behind)|"
    r"(?:counter|anti)?clockwise|o'clock|(?-i:[NS]{1,2}[EW]|[EW][NS][EW])|"
    r"(?-i:(?:East|West) [A-Z]\w+)|says|saying|reads|reading)\b|[\"“”]",
    re.IGNORECASE,
)


def _swap(found: re.Match[str]) -> str:
    other = _OPPOSITES[found[0].lower()]
    return other.upper() if found[0].isupper() else other.title() if found[0].istitle() else other


def mirror_sides(text: str) -> str:
    """Swap `left` and `right`, keeping their letter case."""
    return SIDE.sub(_swap, text)


def mirror_compass(text: str) -> str:
    """Swap `east` and `west`, also in `north-east` and `southwestern`."""
    return _COMPASS.sub(_swap, text)


def unmirrored_words(text: str) -> str | None:
    """Words that keep a description from holding in a mirror, such as "right next to"."""
    found = _UNMIRRORED.search(text)
    return found[0] if found else None
