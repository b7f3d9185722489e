"""What the functions give back. Each reads its files at once, and needs them no more."""

import csv
import html
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._request import File

Row: TypeAlias = dict[str, Any]


class _Report:
    """Prints as the command's summary, and shows in a notebook as its page."""

    def __init__(self, folder: Path, summary: str, has_page: bool = True) -> None:
        self.summary: str = summary.rpartition("results are in ")[0].rstrip()
        self.html: str | None = (folder / "report.html").read_text(encoding="utf-8") if has_page else None

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str | None:
        if self.html is None:
            return None
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class Tables:
    """mapping.json. Keys of `map_dict` are (layer, cluster, block, index), with a fifth number for a replica."""

    def __init__(self, folder: Path) -> None:
        self.json: dict[str, Any] = json.loads((folder / "mapping.json").read_text(encoding="utf-8"))
        self.match_dict: dict[str, int] = self.json["match_dict"]
        self.map_list: list[NDArray[np.int64]] = [_rectangle(layer) for layer in self.json["map_list"]]
        self.map_dict: dict[tuple[int, ...], dict[str, Any]] = {
            tuple(map(int, key.split(","))): unit for key, unit in self.json["map_dict"].items()
        }
        self.flows: list[dict[str, Any]] = self.json["flows"]
        self.weight_flows: list[dict[str, Any]] = self.json["weight_flows"]


def _rectangle(clusters: list[list[int]]) -> NDArray[np.int64]:
    """Clusters by blocks. A cluster with fewer blocks than another has zeros."""
    width = max(map(len, clusters), default=0)
    return np.array([blocks + [0] * (width - len(blocks)) for blocks in clusters], np.int64)


class Model:
    """A converted model, for `map`."""

    def __init__(self, converted: _core.Converted, files: TemporaryDirectory[str]) -> None:
        self._converted = converted
        self._files = files
        self.name: str = converted.name
        self.notes: list[str] = converted.notes
        #: The type and shape of one frame of each input.
        self.inputs: dict[str, tuple[np.dtype[Any], tuple[int, ...]]] = {
            name: (np.dtype(dtype), tuple(shape)) for name, dtype, shape in converted.inputs
        }

    def __del__(self) -> None:
        self._files.cleanup()

    def __repr__(self) -> str:
        return f"<tilecast.Model {self.name}>"


class MappedModel(Tables, _Report):
    """A model on a chip, for `simulate`."""

    def __init__(self, mapped: _core.Mapped, folder: Path) -> None:
        self._mapped = mapped
        _Report.__init__(self, folder, mapped.save(folder))
        Tables.__init__(self, folder)

    def save(self, folder: File) -> None:
        """Writes what `tilecast map` does, for `tilecast sim` and `tilecast export`."""
        self._mapped.save(Path(folder))


class Result(_Report, Mapping[str, Any]):
    """The fields of result.json, as items and as attributes. The attribute `outputs` has the arrays themselves."""

    latency_cycles: int
    latency_us: float
    interval_cycles: int
    interval_uncertainty_cycles: int
    interval_bound_cycles: int
    frames_per_second: float | None
    tiles_used: int
    energy_uj: float
    area_mm2: float
    power_w: float
    peak_power_w: float
    host_cycles: int
    dies: list[dict[str, Any]]
    bytes_between_dies: float
    memories: list[dict[str, Any]]
    notes: list[str]
    problems: list[dict[str, str]]

    def __init__(self, folder: Path, summary: str, mapping: Tables | None) -> None:
        super().__init__(folder, summary, has_page=mapping is not None)
        self._json: dict[str, Any] = json.loads((folder / "result.json").read_text(encoding="utf-8"))
        self._mapping = mapping
        self.outputs: dict[str, NDArray[Any]] = {n: np.load(folder / path) for n, path in self["outputs"].items()}

    @property
    def mapping(self) -> Tables:
        if self._mapping is None:
            raise AttributeError("infer maps nothing")
        return self._mapping

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._json:
            raise AttributeError(f"the result has no {name}")
        return self._json[name]

    def __getitem__(self, name: str) -> Any:
        return self._json[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)


def _typed(name: str, cell: str) -> object:
    if name in ("model", "output_sha256") or not cell:
        return cell or None
    try:
        return json.loads(cell)
    except ValueError:
        return cell


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return [{name: _typed(name, cell) for name, cell in row.items()} for row in csv.DictReader(file)]


class Sweep(_Report, Sequence[Row]):
    """The rows of results.csv, with numbers as numbers and None for an empty cell. pandas.DataFrame takes `rows`."""

    def __init__(self, folder: Path, summary: str) -> None:
        super().__init__(folder, summary)
        self.rows: list[Row] = _rows(folder / "results.csv")
        self.front: list[Row] = [row for row in self.rows if row["pareto"]]
        self.joint_front: list[Row] = [row for row in self.rows if row["joint_pareto"]]

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)


class Search(Sweep):
    """The rows of the simulated chips. `best` is empty, and `best_yaml` None, if none is within the limits."""

    def __init__(self, folder: Path, summary: str) -> None:
        super().__init__(folder, summary)
        #: The best chip's row for each model.
        self.best: list[Row] = [row for row in self.rows if row["best"]]
        self.best_yaml: str | None = (folder / "best.yaml").read_text(encoding="utf-8") if self.best else None
        #: The rows of keys.csv.
        self.effects: list[Row] = _rows(folder / "keys.csv")
