"""Maps an ONNX model to compute-in-memory tiles on a mesh, and simulates it.

A model is a path or an onnx.ModelProto; None is the built-in example. A chip (`arch`) is a path, a built-in name or a
dict like its YAML, and `set` overrides keys of it. Inputs are arrays or files, in a dict if there are several.
Nothing is left on disk but the cache, unless `out` names a folder. Bad input raises InputError, and a stall CheckError.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import CheckError, InputError
from ._request import (
    Chip,
    File,
    Files,
    FrameOptions,
    Inputs,
    ModelOptions,
    ModelSource,
    RunOptions,
    SweepOptions,
    to_json,
)
from ._results import MappedModel, Model, Result, Search, Sweep, Tables
from ._text import Tokenizer, Written, open_tokenizer

__all__ = [
    "CheckError",
    "InputError",
    "MappedModel",
    "Model",
    "Result",
    "Search",
    "Sweep",
    "Tables",
    "Written",
    "convert",
    "generate",
    "infer",
    "map",
    "run",
    "search",
    "simulate",
    "sweep",
]
__version__: str = version("tilecast")


@contextmanager
def _workspace(out: File | None) -> Iterator[tuple[Files, Path]]:
    """Where arguments in memory go, and where results do."""
    with TemporaryDirectory(prefix="tilecast-") as scratch:
        yield Files(Path(scratch)), Path(scratch, "out") if out is None else Path(out)


def convert(model: ModelSource | None = None, *, cache: bool = True, **options: Unpack[ModelOptions]) -> Model:
    """Reads a model and makes its layers. A float one with no `calib` or `quant` can only be timed."""
    scratch = TemporaryDirectory(prefix="tilecast-")
    try:
        request = Files(Path(scratch.name)).request("quantize", options, model=model)
        return Model(_core.convert(to_json(request), cache), scratch)
    except BaseException:
        scratch.cleanup()
        raise


def map(
    model: Model | ModelSource | None = None,
    arch: Chip | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    out: File | None = None,
    cache: bool = True,
    **options: Unpack[ModelOptions],
) -> MappedModel:
    """Tiles, places and routes a model. `options` are those of `convert`, for a model that has not been through it."""
    if not isinstance(model, Model):
        model = convert(model, cache=cache, **options)
    elif options:
        raise TypeError(f"{next(iter(options))!r} is an option of convert, and this model is converted already")
    with _workspace(out) as (files, folder):
        return MappedModel(model._converted.map(to_json(files.request("map", {}, arch=arch, set=set)), cache), folder)


def simulate(
    mapped: MappedModel | File,
    inputs: Inputs | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    trace: bool = False,
    out: File | None = None,
    **options: Unpack[FrameOptions],
) -> Result:
    """Runs what `map` gave, or wrote to a folder. `set` may change the keys that do not decide a mapping."""
    with _workspace(out) as (files, folder):
        if not isinstance(mapped, MappedModel):
            with _workspace(None) as (_, own):
                mapped = MappedModel(_core.load(Path(mapped)), own)
        request = files.request("sim", options, input=inputs, set=set)
        return Result(folder, mapped._mapped.simulate(to_json(request), trace, folder), mapped)


def run(
    model: ModelSource | None = None,
    arch: Chip | None = None,
    inputs: Inputs | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    trace: bool = False,
    advise: bool = False,
    out: File | None = None,
    cache: bool = True,
    **options: Unpack[RunOptions],
) -> Result:
    """Converts, maps and simulates, as `tilecast run` does."""
    with _workspace(out) as (files, folder):
        request = files.request("run", options, model=model, arch=arch, input=inputs, set=set)
        summary = _core.run("run", to_json(request), cache, trace, advise, folder)
        return Result(folder, summary, Tables(folder))


def infer(
    model: ModelSource | None = None,
    inputs: Inputs | None = None,
    *,
    arch: Chip | None = None,
    out: File | None = None,
    cache: bool = True,
    **options: Unpack[RunOptions],
) -> Result:
    """Runs the model untiled on the host: the reference answer."""
    with _workspace(out) as (files, folder):
        request = files.request("infer", options, model=model, arch=arch, input=inputs)
        return Result(folder, _core.run("infer", to_json(request), cache, False, False, folder), None)


def generate(
    model: ModelSource,
    prompt: str | Sequence[int] | NDArray[Any],
    new: int,
    arch: Chip | None = None,
    *,
    tokenizer: Tokenizer | File | None = None,
    calib_text: str | None = None,
    stop: int | Sequence[int] | None = None,
    context: int | Sequence[int] | None = None,
    set: Mapping[str, Any] | None = None,
    trace: bool = False,
    advise: bool = False,
    out: File | None = None,
    cache: bool = True,
    **options: Unpack[RunOptions],
) -> Written:
    """Runs a decoder on a prompt and then for `new` tokens, as `tilecast generate` does.

    Text needs Hugging Face's `tokenizers`. `tokenizer` is one of theirs or its file, by default the tokenizer.json
    beside the model. `calib_text` is text to calibrate on, in place of `calib`.
    """
    needs_tokenizer = isinstance(prompt, str) or calib_text is not None or tokenizer is not None
    coder = open_tokenizer(tokenizer, model) if needs_tokenizer else None
    if coder is not None and isinstance(prompt, str):
        prompt = coder.encode(prompt).ids
    if coder is not None and calib_text is not None:
        if "calib" in options:
            raise TypeError("give calib or calib_text, not both")
        options["calib"] = {"input_ids": np.array([coder.encode(calib_text).ids])}
    with _workspace(out) as (files, folder):
        text = {"tokens": np.asarray(prompt), "new": new, "stop": stop, "context": context}
        request = files.request("generate", options, model=model, arch=arch, set=set, **text)
        return Written(folder, _core.run("run", to_json(request), cache, trace, advise, folder), coder)


def sweep(
    models: ModelSource | Sequence[ModelSource] | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    arch: Chip | None = None,
    set: Mapping[str, Any] | None = None,
    inputs: Inputs | None = None,
    limits: Mapping[str, float | Mapping[str, float]] | None = None,
    samples: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: File | None = None,
    cache: bool = True,
    **options: Unpack[SweepOptions],
) -> Sweep:
    """Runs every combination of the values in `vary`, in `jobs` processes or on the Dask cluster at `scheduler`.

    `models` may also be a sweep's YAML file. With `out`, a sweep that was interrupted goes on where it was.
    """
    space = {"vary": vary, "limits": limits, "samples": samples, "seed": seed}
    with _explored(
        "sweep", models, space, options, out, cache, jobs, scheduler, arch=arch, input=inputs, set=set
    ) as done:
        return Sweep(*done)


def search(
    models: ModelSource | Sequence[ModelSource] | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    objective: str | None = None,
    budget: int | None = None,
    model_weights: Sequence[float] | None = None,
    arch: Chip | None = None,
    set: Mapping[str, Any] | None = None,
    inputs: Inputs | None = None,
    limits: Mapping[str, float | Mapping[str, float]] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: File | None = None,
    cache: bool = True,
    **options: Unpack[SweepOptions],
) -> Search:
    """Finds the one chip that is best in `objective` for all the models, and simulates at most `budget` of them.

    The other arguments are those of `sweep`.
    """
    space = {
        "vary": vary,
        "limits": limits,
        "seed": seed,
        "objective": objective,
        "budget": budget,
        "model_weights": model_weights,
    }
    with _explored(
        "search", models, space, options, out, cache, jobs, scheduler, arch=arch, input=inputs, set=set
    ) as done:
        return Search(*done)


@contextmanager
def _explored(
    command: str,
    models: ModelSource | Sequence[ModelSource] | None,
    space: Mapping[str, object],
    options: Mapping[str, Any],
    out: File | None,
    cache: bool,
    jobs: int | None,
    scheduler: str | None,
    **given: Any,
) -> Iterator[tuple[Path, str]]:
    """The folder and the summary of a sweep or a search."""
    with _workspace(out) as (files, folder):
        # A row's command must still find a model or an array that was given in memory.
        files = files if out is None else Files(folder / "inputs")
        request = to_json(files.request(command, options, **given))
        if isinstance(models, str | os.PathLike) and Path(models).suffix.lower() in (".yaml", ".yml", ".json"):
            if any(value is not None for value in space.values()):
                raise TypeError(f"with a {command}'s file, {', '.join(space)} belong in that")
            file = Path(models)
        else:
            whole = {**space, "vary": space["vary"] or {}}
            if models is not None:
                listed = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
                whole["models"] = [files.model(model) for model in listed]
            file = Path(files.write(to_json(whole).encode(), f"{command}.json"))
        yield folder, _core.explore(command, file, request, cache, folder, jobs, scheduler, sys.executable)
