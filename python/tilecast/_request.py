"""Python's arguments as the keys of a sweep's or a suite's YAML. What is in memory goes into files."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._core import InputError, Kind, options


class ModelProto(Protocol):
    """An onnx.ModelProto. Only those who have one need the onnx package."""

    def SerializeToString(self) -> bytes: ...


File: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = File | ModelProto
Chip: TypeAlias = File | Mapping[str, Any]
Frames: TypeAlias = File | NDArray[Any]
Inputs: TypeAlias = Frames | Mapping[str, Frames]
Bits: TypeAlias = int | Mapping[str, int]


# These are for type checkers. What a call takes comes from the program's table, and a test holds them to that.
class Normalization(TypedDict, total=False):
    mean: float | Sequence[float]
    std: float | Sequence[float]


class ModelOptions(Normalization, total=False):
    """Each means what the command line's option of that name does; `host` is `--float`, and `from_` is `--from`."""

    shape: Sequence[int] | Mapping[str, Sequence[int]]
    dim: Mapping[str, int]
    from_: str | Sequence[str]
    to: str | Sequence[str]
    calib: Inputs
    quant: File
    weights: File
    weight_bits: Bits
    activation_bits: Bits
    host: Sequence[str]
    method: str
    percentile: float
    symmetric: bool
    per_tensor: bool
    power_of_two: bool
    static_scales: bool
    weight_group: int


class FrameOptions(Normalization, total=False):
    frames: int
    labels: Frames
    timing_only: bool


class RunOptions(ModelOptions, FrameOptions, total=False):
    verify: bool


class SweepOptions(RunOptions, total=False):
    """With `tokens` and `new`, each point is a run of `generate`."""

    tokens: Frames
    new: int
    stop: int | Sequence[int]
    context: int | Sequence[int]


def _plain(value: object) -> object:
    """For what the json module does not know."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"tilecast cannot take a {type(value).__name__} here")


def to_json(request: Mapping[str, object]) -> str:
    return json.dumps(
        {key: value for key, value in request.items() if value is not None}, default=_plain, ensure_ascii=False
    )


def _shape_text(shape: Sequence[int]) -> str:
    return shape if isinstance(shape, str) else "x".join(map(str, shape))


class Files:
    """Gives a path for each model and array. Files are named by content, so a sweep finds its finished points."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def write(self, content: bytes, name: str) -> str:
        path = self._folder / hashlib.sha256(content).hexdigest()[:16] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return str(path)

    def model(self, model: ModelSource) -> str:
        if isinstance(model, str | os.PathLike):
            return os.path.abspath(model)
        if not hasattr(model, "SerializeToString"):
            raise TypeError(f"a model is a path or an onnx.ModelProto, not a {type(model).__name__}")
        return self.write(model.SerializeToString(), "model.onnx")

    def frames(self, frames: Frames) -> str:
        if isinstance(frames, str | os.PathLike):
            return os.path.abspath(frames)
        content = io.BytesIO()
        np.save(content, np.asarray(frames), allow_pickle=False)
        return self.write(content.getvalue(), "array.npy")

    def request(self, command: str, keywords: Mapping[str, Any], /, **given: Any) -> dict[str, object]:
        """`keywords` are the caller's own, which must be options of `command`. `given` are its named arguments."""
        known = {keyword: (key, kind) for keyword, key, kind in options(command)}
        if unknown := sorted(keywords.keys() - (known.keys() - {"arch", "set", "input"})):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        model = given.pop("model", None)
        request: dict[str, object] = {} if model is None else {"model": self.model(model)}
        for keyword, value in {**keywords, **given}.items():
            if value is not None:
                key, kind = known[keyword]
                request[key] = self._value(kind, value)
        return request

    def _value(self, kind: Kind, value: Any) -> object:
        if kind is Kind.ARRAYS and isinstance(value, Mapping):
            return {name: self.frames(frames) for name, frames in value.items()}
        if kind in (Kind.ARRAY, Kind.ARRAYS):
            return self.frames(value)
        if kind is Kind.FILE or (kind is Kind.CHIP and not isinstance(value, Mapping) and os.path.exists(value)):
            return os.path.abspath(value)
        if kind is Kind.SHAPES:
            return (
                {n: _shape_text(one) for n, one in value.items()} if isinstance(value, Mapping) else _shape_text(value)
            )
        if kind is Kind.SETTINGS and not isinstance(value, Mapping):
            raise InputError("set takes a dict, as in {'noc.link_bits': 64}")
        return value
