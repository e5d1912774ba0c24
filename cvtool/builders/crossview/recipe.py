"""The recipe of a `crossview` build."""

from typing import ClassVar

from pydantic import Field

from cvtool.builders.recipe import Paths, Recipe


class CrossviewRecipe(Recipe):
    PATH_LISTS: ClassVar[tuple[str, ...]] = ("labels", "templates", "blind_runs")

    templates: Paths = Field(default_factory=list)
    blind_runs: Paths = Field(default_factory=list)
    per_place: int | None = Field(None, ge=1, le=100, description="Of each template.")
    balance: bool | None = Field(None, description="None: only where street views are rendered.")
    crops: int = Field(4, ge=0, le=16, description="Limited views cut from each real panorama.")
    crop_fov: float = Field(80.0, ge=20, le=120)
    panorama_span: float | None = Field(None, gt=0, le=360, description="Of cvusa's panoramas.")
    metres_per_pixel: float | None = Field(None, gt=0, description="Of cvusa and university.")
    tile_metres: float | None = Field(None, ge=20, le=1000, description="Of a geo tile's side.")
    auto_label: bool = False

    @property
    def wanted(self) -> int:
        return self.per_place or (3 if self.sources else 1)
