"""What a build reports when it ends."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from cvtool.schemas.records import LeftOut


class Loss(BaseModel):
    count: int
    example: str


class BuildSummary(BaseModel):
    """What `cvtool build --json` prints."""

    out: str
    benchmark: str
    counts: dict[str, int]
    # Breakdown, then row, then column: tables["source"]["posed"]["questions"].
    tables: dict[str, dict[str, dict[str, int]]] = {}
    # By category, how far above chance the options' text alone can get, as a fraction.
    text_gap: dict[str, float] = {}
    skipped: dict[str, Loss] = {}
    review: dict[str, Loss] = {}
    warnings: list[str] = []


def losses(records: Sequence[LeftOut]) -> dict[str, Loss]:
    examples = {record.kind: record.describe() for record in reversed(records)}
    counts = Counter(record.kind for record in records)
    return {kind: Loss(count=n, example=examples[kind]) for kind, n in counts.most_common()}


def tabulate(**columns: Iterable[str]) -> dict[str, dict[str, int]]:
    """For each column, how often each row's name occurs in it."""
    counts = {column: Counter(names) for column, names in columns.items()}
    rows = sorted({name for count in counts.values() for name in count})
    return {row: {column: count[row] for column, count in counts.items()} for row in rows}
