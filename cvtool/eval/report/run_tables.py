"""The tables of one run, from the content of its `scores.json`."""

from collections.abc import Mapping
from typing import Any

from cvtool.eval.report.tables import ABSENT, Table, interval, percent, with_interval

Scores = Mapping[str, Any]

METRIC_TITLES = {
    "accuracy": "Sample-wise accuracy",
    "group_accuracy": "Group-wise accuracy (at least 3 of 4 variants)",
    "coverage": "Coverage (items answered)",
    "accuracy_when_answered": "Accuracy on the items answered",
    "mirror_consistency": "Consistency under mirroring",
    "reversal_consistency": "Consistency under reversal",
}
SLICE_TITLES = {
    "category": "category",
    "variant": "variant",
    "task": "task",
    "source": "source",
    "origin": "label origin",
    "split": "split",
    "motion": "camera and object motion",
}
# A title, and what the figure is a share of.
DIAGNOSES = {
    "forward_bias": (
        "Forward bias",
        "Of wrong answers that say forward or backward, those that say forward.",
    ),
    "turn_as_travel": (
        "Turning mistaken for travel",
        "Of wrong answers about a turn, those that say it travelled to that side instead.",
    ),
    "camera_as_object": (
        "Camera motion attributed to the object",
        "Of wrong answers that have the object go with the camera or against it, those "
        "with it. Below chance, the model reports how the picture slides.",
    ),
    "static_to_dynamic_drop": (
        "Static-to-dynamic drop",
        "Points of accuracy lost when the other party, camera or scene, moves too.",
    ),
    "letter_bias": (
        "Letter bias",
        "Of wrong answers that could have gone to the most favoured letter, those that did.",
    ),
}
FIGURE_HEADER = ("%", "95% interval", "Chance %", "n")


def cells(figure: Mapping[str, Any]) -> list[str]:
    return [percent(figure["value"]), interval(figure), percent(figure["chance"]), str(figure["n"])]


def slice_of(metrics: Mapping[str, Any], metric: str, key: str) -> dict[str, Any]:
    """The figures named `metric/key=value`, by value."""
    prefix = f"{metric}/{key}="
    return {k.removeprefix(prefix): v for k, v in metrics.items() if k.startswith(prefix)}


def headline(scores: Scores, titles: Mapping[str, str] = METRIC_TITLES) -> Table:
    metrics, other = scores["metrics"], scores["other_protocol"]
    rows = [[title, *cells(metrics[k])] for k, title in titles.items() if k in metrics]
    note = ", ".join(f"{number:,} {name}" for name, number in scores["counts"].items()) + "."
    if other:
        rows += [
            [f"{title}, {other['protocol']} protocol", *cells(other["metrics"][name])]
            for name, title in titles.items()
            if name in other["metrics"]
        ]
        note += f" The protocols judge {other['items_judged_otherwise']:,} items differently."
    title = f"{scores['name']} on {scores['dataset']['name']}, {scores['protocol']} protocol"
    return Table("headline", title, ("Figure", *FIGURE_HEADER), rows, note)


def by_slice(scores: Scores, key: str) -> Table:
    metrics = scores["metrics"]
    groups = slice_of(metrics, "group_accuracy", key)
    header = [SLICE_TITLES[key].capitalize(), "Sample-wise %", *FIGURE_HEADER[1:]]
    header += ["Group-wise %", "Group interval", "Group chance %", "Groups"] if groups else []
    rows = []
    for value, figure in slice_of(metrics, "accuracy", key).items():
        grouped = cells(groups[value]) if value in groups else [ABSENT] * 4
        rows.append([value, *cells(figure), *(grouped if groups else [])])
    return Table(f"by_{key}", f"Accuracy by {SLICE_TITLES[key]}", header, rows)


def by_category(scores: Scores) -> Table:
    """Narrow enough for a terminal."""
    metrics = scores["metrics"]
    groups = slice_of(metrics, "group_accuracy", "category")
    rows = []
    for name, figure in slice_of(metrics, "accuracy", "category").items():
        pair = (figure, groups.get(name))
        chances = " / ".join(f"{each['chance'] * 100:.1f}" for each in pair if each)
        rows.append([name, *map(with_interval, pair), chances])
        if covered := metrics.get(f"coverage/category={name}"):
            rows[-1].append(percent(covered["value"]))
    header = ["Category", "Sample-wise %", "Group-wise %", "Chance %"]
    header += ["Coverage %"] * ("coverage" in metrics)
    return Table("categories", "Accuracy by category", header, rows)


def diagnosis_title(name: str, result: Mapping[str, Any]) -> str:
    return DIAGNOSES[name][0] + (f" ({result['letter']})" if "letter" in result else "")


def verdict(result: Mapping[str, Any]) -> str:
    if causes := result.get("explained_by"):
        return f"may come from: {', '.join(DIAGNOSES[cause][0].lower() for cause in causes)}"
    return "found" if result["found"] else "not shown"


def diagnoses(scores: Scores) -> Table:
    rows = [
        [diagnosis_title(name, result), *cells(result), verdict(result)]
        for name, result in scores["diagnoses"].items()
    ]
    return Table("diagnoses", "Diagnoses", ("Diagnosis", *FIGURE_HEADER, "Verdict"), rows)


def protocols(scores: Scores) -> Table:
    other = scores["other_protocol"] or {"protocol": "", "metrics": {}}
    rows = [
        [name, with_interval(scores["metrics"][name]), with_interval(figure)]
        for name, figure in other["metrics"].items()
        if name in scores["metrics"]
    ]
    header = ("Figure", f"{scores['protocol']} %", f"{other['protocol']} %")
    return Table("protocols", "The same replies under both protocols", header, rows)


def all_tables(scores: Scores) -> list[Table]:
    slices = [by_slice(scores, key) for key in SLICE_TITLES]
    tables = [headline(scores), *slices, diagnoses(scores), protocols(scores)]
    return [table for table in tables if table.rows]
