"""What builds take from the manifest."""

import logging

from cvtool.builders.recipe import Recipe
from cvtool.downloads.folder import folder_of
from cvtool.downloads.manifest import MANIFEST, entries, entry, home, licences, users_build

__all__ = ["MANIFEST", "home", "licences", "users_build", "warn_of_unrecorded_terms"]

log = logging.getLogger(__name__)


def warn_of_unrecorded_terms(recipe: Recipe) -> None:
    """Assets are recorded by kind, so a name that is read as another kind loses its own terms."""
    for named in entries():
        if named.kind is None or not (
            stated := named.model_fields_set & {"licence", "redistributable"}
        ):
            continue
        folder = folder_of(named).resolve()
        differs = named.model_dump(include=stated) != entry(named.kind).model_dump(include=stated)
        if differs and any(source.path.is_relative_to(folder) for source in recipe.sources):
            log.warning(
                "%s is read as %s, so the dataset and its exports carry the terms of `%s`, not its "
                "own. To change that, give `%s` those terms in your manifest.",
                *(named.name, *[named.kind] * 3),
            )
