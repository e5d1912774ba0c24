"""`python:module:function`: the user's own function as a model."""

import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cvtool.errors import CvtoolError, UsageError
from cvtool.eval.models.interface import (
    Model,
    ModelSpec,
    Reply,
    Request,
    RequestFailed,
    files_fingerprint,
    redact,
)
from cvtool.files.atomic import file_sha256
from cvtool.seeding import digest

# A function is given those of these that it names.
_INPUTS: dict[str, Callable[[Request, ModelSpec], Any]] = {
    "prompt": lambda request, _: request.prompt,
    "frames": lambda request, _: request.images(),
    "times": lambda request, _: list(request.times),
    "video": lambda request, _: request.video,
    "question": lambda request, _: request.question,
    "options": lambda request, _: list(request.options),
    "temperature": lambda _, spec: spec.temperature,
    "max_tokens": lambda _, spec: spec.max_tokens,
}


class FunctionModel(Model):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._function, self._file = _import(spec.name)
        signature = inspect.signature(self._function)
        self._inputs = [name for name in signature.parameters if name in _INPUTS]
        try:
            signature.bind(**dict.fromkeys(self._inputs), **spec.args)
        except TypeError as error:
            raise UsageError(
                f"python:{spec.name} cannot be called ({error}). Write it as "
                f"`def answer(prompt, frames)`. It may name any of {', '.join(_INPUTS)}, and takes "
                "the rest from --model-arg."
            ) from None
        if not {"frames", "times"} & set(self._inputs):
            self.media = "video" if "video" in self._inputs else "none"

    def identity(self) -> dict[str, Any]:
        """An edit to its file, or to a checkpoint that an argument names, makes another model."""
        named = {
            name: digest(files_fingerprint(Path(value)))
            for name, value in self.spec.args.items()
            if isinstance(value, str) and os.path.exists(value)  # noqa: PTH110 (any text is safe)
        }
        source = file_sha256(self._file) if self._file else None
        return {**super().identity(), "source_sha256": source, "files": named}

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._call(request) for request in requests]

    def _call(self, request: Request) -> Reply:
        inputs = {name: _INPUTS[name](request, self.spec) for name in self._inputs}
        try:
            reply = self._function(**inputs, **self.spec.args)
        except (CvtoolError, RequestFailed):
            raise
        except (Exception, SystemExit) as error:
            raise RequestFailed(redact(_describe(error), self.spec.args)) from error
        if not isinstance(reply, str | Reply):
            raise RequestFailed(
                f"the function returned {type(reply).__name__}, and must return str"
            )
        return Reply(reply) if isinstance(reply, str) else reply


def _import(name: str) -> tuple[Callable[..., Any], Path | None]:
    location, _, attribute = name.rpartition(":")
    if not location or not attribute:
        raise UsageError("Write --model python:MODULE:FUNCTION, or python:FILE.py:FUNCTION.")
    is_file = location.endswith(".py")
    # As under `python -m`, which an installed command does not do by itself.
    folder = str(Path(location).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(Path(location).stem if is_file else location)
    except (Exception, SystemExit) as error:
        raise CvtoolError(
            f"{location}: cannot be imported ({_describe(error)}). It must be installed, or in "
            "the working folder."
        ) from error
    file = Path(module.__file__) if getattr(module, "__file__", None) else None  # type: ignore[arg-type]
    if is_file and (file is None or file.resolve() != Path(location).resolve()):
        raise CvtoolError(f"{location}: another module has its name ({file}). Rename the file.")
    function = getattr(module, attribute, None)
    if not callable(function):
        raise UsageError(f"{file or location}: has no function {attribute!r}. Check its name.")
    return function, file if file and file.is_file() else None


def _describe(error: BaseException) -> str:
    """The error and the line that raised it, in place of a traceback."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_users = not last.filename.startswith("<") and last.filename != __file__
    where = f" at {Path(last.filename).name}, line {last.lineno}" if is_users else ""
    return f"{type(error).__name__}: {error}{where}"
