"""The recipe of a `dsi` build."""

from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from cvtool.builders.dsi.poses.formats import check_format
from cvtool.builders.dsi.sampling import parse_quotas
from cvtool.builders.recipe import Paths, Recipe


class DsiRecipe(Recipe):
    PATH_LISTS: ClassVar[tuple[str, ...]] = ("labels", "templates")

    templates: Paths = Field(default_factory=list)
    quotas: Annotated[dict[str, int], BeforeValidator(parse_quotas)] = Field(default_factory=dict)
    max_seconds: float = Field(10.0, ge=0.5, description="The cap on an unlabelled shot.")
    pose_format: Annotated[str, AfterValidator(check_format)] = "auto"
    rest_within: float = Field(0.0, ge=0, description="In the pose files' own unit.")
    balance: bool = False
