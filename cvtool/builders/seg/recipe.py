"""The recipe of a `seg` build."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cvtool.builders.recipe import Recipe

TILE = 1024


class SegRecipe(Recipe):
    protocol: Literal["default", "official"] = "default"
    tile: int = Field(TILE, ge=64, le=8192, description="The side of a tile, in pixels.")
    with_rendered: bool = Field(False, description="Add the built-in set to the sources.")

    @property
    def is_official(self) -> bool:
        return self.protocol == "official"

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.labels:
            raise ValueError("seg takes its masks from each --source, and no --labels")
        if self.is_official and self.tile != TILE:
            raise ValueError(f"the official protocol fixes --tile at {TILE}. Give only one")
        return self
