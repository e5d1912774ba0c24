"""Writes labeling configs and instructions. Users' text reaches a form only as a task's data."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

# Fits a laptop: the media on the left, and the questions beside it.
_STYLE = """
.cv-columns { display: flex; gap: 16px; align-items: flex-start; }
.cv-columns > div { flex: 1 1 0; min-width: 0; }
.cv-row { display: flex; gap: 8px; align-items: center; }
.cv-row > div { flex: 1 1 0; min-width: 0; }
.cv-form h4 { margin: 0 0 6px !important; font-size: 17px; }
.cv-form h5 { margin: 6px 0 0 !important; font-size: 14px; }
.cv-form .lsf-choices, .cv-form .lsf-labels { margin: 0; }
.cv-form .lsf-choices_layout_inline .lsf-choice__item { margin-right: 0; }
.cv-form .ant-form-item, .cv-form .lsf-text-area { margin: 0; }
.cv-grid { display: grid; grid-template-columns: 1fr 1fr; column-gap: 16px; }
.cv-tools { display: flex; flex-wrap: wrap; gap: 6px; margin-top: 6px; }
.cv-hidden { display: none; }
.cv-clips { display: flex; gap: 10px; font-size: 13px; line-height: 1.35; }
.cv-clips > div { flex: 1 1 0; min-width: 0; }
.cv-clips video { width: 100%; max-height: 420px; background: black; }
.cv-picture { aspect-ratio: 640 / 190; max-width: 560px; margin-top: 8px;
  background: center / contain no-repeat; }
"""
# A form with no regions to list has better use for the width of the side panel.
_NO_SIDE_PANEL = """
.lsf-sidepanels__wrapper, .lsf-tabs-panel { display: none !important; }
.lsf-sidepanels { padding: 0 !important; }
.lsf-sidepanels__content { width: 100% !important; margin: 0 !important; padding: 0 !important; }
"""


@dataclass(frozen=True)
class Sheet:
    """One form, which is one project on the server."""

    title: str
    body: Sequence[Element]
    guidance: Sequence[str]
    # A file in `pictures/`.
    picture: str
    lists_regions: bool = False

    @cached_property
    def config(self) -> str:
        style = Element("Style")
        style.text = _STYLE + ("" if self.lists_regions else _NO_SIDE_PANEL)
        style.text += f'.cv-picture {{ background-image: url("{self._picture_uri}"); }}\n'
        return tostring(view("cv-form", style, *self.body), encoding="unicode")

    @property
    def instructions(self) -> str:
        steps = "".join(f"<p>{escape(line)}</p>" for line in self.guidance)
        return f'<img src="{self._picture_uri}" alt="Conventions" width="640">{steps}'

    @cached_property
    def controls(self) -> dict[str, Element]:
        tags = (tag for part in self.body for tag in part.iter())
        return {tag.attrib["name"]: tag for tag in tags if "toName" in tag.attrib}

    @property
    def _picture_uri(self) -> str:
        drawing = files("cvtool.annotation").joinpath("pictures", self.picture).read_bytes()
        return f"data:image/svg+xml;base64,{base64.b64encode(drawing).decode()}"


def tag(kind: str, /, *children: Element, **attributes: object) -> Element:
    spelled = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in attributes.items()}
    element = Element(kind, spelled)
    element.extend(children)
    return element


def view(class_name: str, *children: Element, **attributes: object) -> Element:
    return tag("View", *children, className=class_name, **attributes)


def columns(*contents: Iterable[Element]) -> Element:
    return view("cv-columns", *(tag("View", *content) for content in contents))


def title(text: str) -> Element:
    return tag("Header", value=text, size=4)


def heading(text: str) -> Element:
    return tag("Header", value=text, size=5)


def picture() -> Element:
    return view("cv-picture")


def video(height: int, timeline: int) -> Element:
    # Without the rate, Label Studio assumes 24 and every frame number shifts.
    player = {"frameRate": "$fps", "height": height, "timelineHeight": timeline, "muted": True}
    return tag("Video", name="video", value="$video", **player)


def choices(
    name: str, about: str, question: str, values: Iterable[str], keys: str, several: bool = False
) -> Element:
    options = [tag("Choice", value=value) for value in values]
    for option, key in zip(options, keys, strict=False):
        option.set("hotkey", key)
    control = tag(
        "Choices",
        *options,
        name=name,
        toName=about,
        choice="multiple" if several else "single-radio",
        showInline=True,
        required=True,
        requiredMessage=f"Answer: {question}",
    )
    return view(f"cv-{name}", heading(question), control)


def clips_html(clips: Iterable[tuple[str, str, Sequence[str]]]) -> str:
    """Looping players in a row, each from an address, a title and the lines to put below it."""
    cells = (
        f"<div><b>{escape(name)}</b>"
        f'<video src="{escape(url)}" controls autoplay loop muted playsinline></video>'
        + "".join(f"<div>{escape(line)}</div>" for line in lines)
        + "</div>"
        for url, name, lines in clips
    )
    return f'<div class="cv-clips">{"".join(cells)}</div>'


def clips() -> Element:
    return tag("HyperText", name="clips", value="$clips", inline=True, selectionEnabled=False)
