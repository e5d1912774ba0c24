"""Objects that are boxed in two views: first guesses at them, and what annotators agree on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvtool.annotation.consensus import majority
from cvtool.schemas.crossview import boxes, transfer
from cvtool.schemas.crossview.ground import Ground
from cvtool.schemas.crossview.records import SIDES, THING_ATTRIBUTES, Thing
from cvtool.schemas.crossview.truth import SAME_OBJECT, Truth, overlap

# A footprint that others hide more of than this is not proposed.
_MOSTLY_IN_VIEW = 0.5


def proposed_things(truth: Truth) -> list[Thing]:
    """With a box in one view carried to the other, those that look largest first."""
    ground = Ground(truth.pair, truth.scene)
    things = []
    for thing in truth.scene.things:
        hidden = ground.hidden(thing, "building")
        if thing.street_box is None and (thing.cut or (hidden and hidden.middle > _MOSTLY_IN_VIEW)):
            continue
        street = thing.street_box or transfer.street_box(ground, thing)
        above = thing.satellite_box
        if above is None and thing.kind != "feature":
            above = transfer.satellite_box(ground, thing)
        if street or (above and not thing.footprint):
            found = {"street_box": street, "satellite_box": above, "footprint": None, "holes": []}
            things.append(thing.model_copy(update=found))
    return sorted(things, key=lambda thing: -boxes.area(thing.street_box or (0, 0, 0, 0)))


def common_things(by_annotator: Sequence[Sequence[Thing]]) -> list[Thing] | None:
    """Those that most boxed. None if exactly half boxed one, which is a tie."""
    clusters: list[list[Thing]] = []
    for things in by_annotator:
        free = list(clusters)
        for thing in things:
            best = max(free, key=lambda cluster: overlap(thing, cluster[0]), default=None)
            if best is not None and overlap(thing, best[0]) >= SAME_OBJECT:
                free = [cluster for cluster in free if cluster is not best]
                best.append(thing)
            else:
                clusters.append([thing])
    if any(2 * len(cluster) == len(by_annotator) for cluster in clusters):
        return None
    agreed = [cluster for cluster in clusters if 2 * len(cluster) > len(by_annotator)]
    return [_merged(cluster, f"object-{number}") for number, cluster in enumerate(agreed, 1)]


def agreed(values: Sequence[Any]) -> Any:
    """What most of those who answered said. A tie is unknown, and so is never asked about."""
    given = [value for value in values if value is not None]
    return majority(given) if given else None


def _merged(cluster: Sequence[Thing], name: str) -> Thing:
    fields = {field: agreed([getattr(t, field) for t in cluster]) for field in THING_ATTRIBUTES}
    described = [thing.description for thing in cluster if thing.description]
    for side in SIDES:
        drawn = [box for thing in cluster if (box := thing.box(side))]
        alike = (
            [other for other in drawn if boxes.iou(box, other) >= SAME_OBJECT] for box in drawn
        )
        # People who agree on a roof may have linked it to different houses in the street.
        if 2 * len(best := max(alike, key=len, default=[])) > len(cluster):
            fields[f"{side}_box"] = boxes.rounded(np.mean(best, axis=0))
    is_linked = (
        len(cluster) == 1 or fields.get("street_box") or not any(t.street_box for t in cluster)
    )
    return Thing(
        id=name,
        kind=agreed([thing.kind for thing in cluster]) or "other",
        description=max(described, key=described.count) if described and is_linked else None,
        outline=next((t.outline for t in cluster if t.outline), None)
        if "satellite_box" in fields
        else None,
        **{k: v for k, v in fields.items() if is_linked or k == "satellite_box"},
    )
