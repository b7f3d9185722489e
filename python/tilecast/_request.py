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

from ._core import InputError


class ModelProto(Protocol):
    """An onnx.ModelProto. Only those who have one need the onnx package."""

    def SerializeToString(self) -> bytes: ...


File: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = File | ModelProto
Chip: TypeAlias = File | Mapping[str, Any]
Frames: TypeAlias = File | NDArray[Any]
Inputs: TypeAlias = Frames | Mapping[str, Frames]
Bits: TypeAlias = int | Mapping[str, int]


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


class FrameOptions(Normalization, total=False):
    frames: int
    labels: Frames
    timing_only: bool


class RunOptions(ModelOptions, FrameOptions, total=False):
    verify: bool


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

    def request(self, options: Mapping[str, Any], allowed: Iterable[str] = (), /, **given: Any) -> dict[str, object]:
        """`options` are the caller's own keywords, which must be among `allowed`."""
        if unknown := sorted(options.keys() - set(allowed)):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        every = {key: value for key, value in {**options, **given}.items() if value is not None}
        names = {"host": "float", "from_": "from"}
        return {names.get(key, key): self._value(key, value) for key, value in every.items()}

    def _value(self, key: str, value: Any) -> object:
        if key == "model":
            return self.model(value)
        if key in ("input", "calib") and isinstance(value, Mapping):
            return {name: self.frames(frames) for name, frames in value.items()}
        if key in ("input", "calib", "labels"):
            return self.frames(value)
        if key in ("quant", "weights") or (key == "arch" and not isinstance(value, Mapping) and os.path.exists(value)):
            return os.path.abspath(value)
        if key == "shape":
            return (
                {n: _shape_text(one) for n, one in value.items()} if isinstance(value, Mapping) else _shape_text(value)
            )
        if key == "set" and not isinstance(value, Mapping):
            raise InputError("set takes a dict, as in {'noc.link_bits': 64}")
        return value
