"""`--drop-blind`: leaves out the questions that a model answers without the image."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cvtool.builders.crossview.questions import Asker
from cvtool.errors import CvtoolError
from cvtool.eval import run_folder
from cvtool.eval.benchmark import question_digest
from cvtool.eval.outcomes import StoredOutcome
from cvtool.schemas.dataset import scan_records
from cvtool.templates.crossview.choosing import rebalanced

_HOW = "Give the folder of `cvtool eval DATASET --model SPEC --control text-only`."


def drop_blind(asker: Asker, runs: Sequence[Path]) -> list[str]:
    """A question goes if every run got both of its variants right. Returns warnings."""
    judged = [_outcomes(run) for run in runs]
    verdicts: dict[str, list[bool | None]] = defaultdict(list)
    for _, items in asker.worded():
        for item in (item for item in items if item.answer_type == "choice"):
            asked = (question_digest(item), item.answer)
            verdicts[item.group] += [run.get((item.id, *asked)) for run in judged]
    blind = [q for q in asker.questions if q.group in verdicts and all(verdicts[q.group])]
    asker.leave_out(blind, "blind", "a model answers it without the image.")
    gone = set(blind)
    kept = [question for question in asker.questions if question not in gone]
    # A model with a favourite answer takes only that one away, which leaves the others a prior.
    is_exact = asker.recipe.balance
    even = set(rebalanced(kept, {pair: place.split for pair, place in asker.place_of.items()}))
    even |= {
        q
        for q in kept
        if not (asker.place_of[q.pair].is_rendered if is_exact is None else is_exact)
    }
    reason = "it restores the balance that --drop-blind upset."
    asker.leave_out([q for q in kept if q not in even], "balance", reason)
    asker.questions = [question for question in kept if question in even]
    if untried := sum(None in results for results in verdicts.values()):
        return [
            f"--drop-blind: {untried:,} of {len(verdicts):,} questions are not in every run as "
            "they now stand, and are kept unchecked."
        ]
    return []


def _outcomes(folder: Path) -> dict[tuple[str, str, object], bool]:
    record = run_folder.read_marker(folder / run_folder.RUN)
    if record is None or not (folder / run_folder.OUTCOMES).is_file():
        raise CvtoolError(f"{folder}: is not a finished run. {_HOW}")
    if (record.get("setup") or {}).get("media") != "none":
        raise CvtoolError(f"{folder}: its model may have seen the images. {_HOW}")
    outcomes = scan_records(folder / run_folder.OUTCOMES, StoredOutcome)
    return {(o.id, o.question_digest, o.answer): o.correct for _, o in outcomes}
