"""The export formats. A new one is a function that takes an `Export`, and a line here.

Its keyword parameters are its own options, which every other format refuses.
"""

from collections.abc import Callable

from cvtool.registry import Registry

Format = Callable[..., None]

FORMATS: Registry[Format] = Registry(
    "export format",
    "cvtool.export_formats",
    {
        name: f"{__name__}.{name.replace('-', '_')}:write"
        for name in (
            *("dsibench", "cvsbench", "hf", "croissant", "lmms-eval", "vlmevalkit", "inspect"),
            *("coco", "mmseg", "detectron2", "geojson", "recipe"),
        )
    }
    | {
        name: f"cvtool.export.training.formats:{name.replace('-', '_')}"
        for name in ("trl", "llama-factory", "verl")
    },
)
