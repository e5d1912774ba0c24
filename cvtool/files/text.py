"""Text, numbers, JSON and YAML from files that people wrote."""

import json
import logging
import math
import re
from pathlib import Path
from typing import Any

import yaml

from cvtool.errors import InputError

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 512 * 2**20
MAX_YAML_BYTES = 2**20
MAX_YAML_NODES = 100_000
MAX_NESTING = 64


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The file's text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    try:
        if (size := path.stat().st_size) > limit:
            raise InputError(
                f"{path}: {size / 2**20:.0f} MiB is over the limit of {limit // 2**20} MiB. "
                "Split the file."
            )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        # UTF-8 that a kill cut off inside its last character is still UTF-8.
        is_cut = error.reason == "unexpected end of data" and not data[: error.start].isascii()
        text = data.decode("utf-8" if is_cut else "cp1252", errors="replace")
        if "\0" not in text and not is_cut:
            log.warning("%s is not UTF-8, and is read as Windows-1252. Check its accents.", path)
    if "\0" in text:
        raise InputError(f"{path}: is not a text file. Save it as plain text or CSV, in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def parse_number(text: str) -> float:
    """A finite number, with a decimal point or a decimal comma. Raises ValueError."""
    plain = text.strip().replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", plain):
        raise ValueError(f"{text!r} is not a number")
    if not math.isfinite(number := float(plain)):
        raise ValueError(f"{text!r} is too large")
    return number


def parse_boolean(text: str, name: str) -> bool:
    """True or false as tables spell them. Raises ValueError, which names the field."""
    spelling = text.strip().casefold().removesuffix(".0")
    if spelling not in ("true", "yes", "1", "false", "no", "0"):
        raise ValueError(f"{name}: {text!r} is not allowed. Allowed: true, false")
    return spelling in ("true", "yes", "1")


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{where}: is nested too deeply to be read. Flatten it.") from None
    except ValueError as error:
        raise InputError(f"{where}: is not valid JSON ({error}). Correct it.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def read_yaml(path: Path) -> Any:
    text = read_text(path, MAX_YAML_BYTES)
    try:
        _check_yaml_size(text, path)
        return yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        cause = getattr(error, "problem", None) or error
        raise InputError(f"{where}: is not valid YAML ({cause}). Correct it.") from None


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, where plain YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_yaml_size(text: str, path: Path) -> None:
    """Count values as they would be once aliases are expanded, without expanding them."""
    total = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        total += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = total - before
        if len(opened) > MAX_NESTING or total > MAX_YAML_NODES:
            raise InputError(
                f"{path}: is over the limit of {MAX_NESTING} levels or {MAX_YAML_NODES:,} values. "
                "Simplify it."
            )
