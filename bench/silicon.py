#!/usr/bin/env python3
"""Prints published figures beside simulated ones, as the tables of docs/silicon.md.

    silicon.py [--tilecast FILE] [--survey FILE] [macros] [voltages] [presets] [networks]

Needs numpy and onnx. docs/silicon.md names the sources, and says what each description assumes.
--survey takes Benchmarking_Data.csv of UIUC-IMC-Benchmarking, and adds how near all its macros come out.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import networks

Keys = dict[str, Any]
INPUT, FITTED, PREDICTED = "from inputs", "fitted", "predicted"


class Row(NamedTuple):
    case: str
    figure: str
    published: float
    simulated: float
    role: str
    source: str

    @property
    def ratio(self) -> float:
        return self.simulated / self.published


class Macro(NamedTuple):
    name: str
    source: str
    nm: float
    volts: float | str
    #: Rows, and weights in a row.
    shape: tuple[int, int]
    #: Of an input and of a weight.
    bits: tuple[int, int]
    step_ns: float
    array: Keys
    #: None for adder trees.
    adc_bits: int | None
    tops_per_w: float
    tops_per_mm2: float | None


def cells(kind: str, cell_bits: int, dac_bits: int, adcs: int | str = "auto", pairs: bool = False) -> Keys:
    return {"cell": kind, "cell_bits": cell_bits, "dac_bits": dac_bits, "adcs": adcs, "sign_pairs": pairs}


UIUC, CIMLOOP, NOTES = "UIUC, second-hand", "CiMLoop, second-hand", "second-hand"
# B's figures are published for one bit, of which 8 x 8 bits take 64 products.
B = Macro("B, 0.85 V", CIMLOOP, 65, 0.85, (2304, 32), (8, 8), 1350, cells("sram", 1, 1, 256), 8, 400 / 64, 0.24 / 64)
D = Macro("D, 0.7 V", CIMLOOP, 22, 0.7, (64, 16), (8, 8), 6.9, cells("sram", 8, 8, 16), 8, 32.2, 2.4)
B_HIGH = B._replace(name="B, 1.2 V", volts=1.2, step_ns=540, tops_per_w=192 / 64, tops_per_mm2=0.6 / 64)
D_HIGH = D._replace(name="D, 1.1 V", volts=1.1, step_ns=4.1, tops_per_w=15.5, tops_per_mm2=4)
NEURRAM = cells("reram", 3, 1, 256, pairs=True)
MACROS = [
    Macro("A", UIUC, 16, 0.8, (1152, 32), (8, 8), 50, cells("sram", 1, 1, 256), 8, 30.3, 0.7),
    B,
    B_HIGH,
    Macro("C", CIMLOOP, 7, 0.8, (64, 16), (4, 4), 5.5, cells("sram", 4, 4, 16), 4, 351, 116),
    D,
    D_HIGH,
    Macro("E", UIUC, 14, 0.8, (256, 256), (8, 4), 130, cells("pcm", 4, 8, 256, pairs=True), 12, 10.5, 1.59),
    Macro("F", UIUC, 22, 0.72, (256, 64), (4, 4), 10, cells("sram", 1, 1), None, 89, 4.06),
    Macro("G", "its paper", 12, 0.68, (512, 512), (8, 8), 1.25, cells("sram", 1, 1), None, 15, 8),
    Macro("H, 2 bits", NOTES, 130, "auto", (128, 256), (2, 4), 1600 / 2, NEURRAM, 4, 40, None),
    Macro("H, 4 bits", NOTES, 130, "auto", (128, 256), (4, 4), 3900 / 4, NEURRAM, 6, 16, None),
    Macro("H, 8 bits", NOTES, 130, "auto", (128, 256), (8, 4), 10700 / 8, NEURRAM, 10, 7, None),
    Macro("I", "ZigZag, second-hand", 22, 0.8, (1024, 512), (7, 2), 44.4, cells("sram", 2, 7, 512), 6, 1050, 12.16),
]

BEST: Keys = {"mapping": {"tiling": "dense", "routing": "balanced", "replicate": True}}
# The four-phase read, whose 2.48 TOPS/W are charged to its conversions as the preset's 9.76 are.
HERMES: Keys = {"tile.array.read_ns": 520, "energy.adc_pj": 2 * 256 / 2.48}
BRUSCHI: Keys = BEST | {"mesh": "23x14", "tile": {"vector_lanes": 16, "buffer_kib": 1024}, "noc.link_bits": 512}
JAIN: Keys = {
    "technology.node_nm": 14,
    "mesh": "7x7",
    "tile": {"crossbar": {"rows": 512, "cols": 256}, "mvm_cycles": "auto", "analog.adc_bits": 8},
    "tile.array": cells("pcm", 4, 8, 512, pairs=True) | {"subarray": {"rows": 512, "cols": 1024}, "read_ns": 40},
}


class Bench:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder

    def run(self, network: networks.Network, keys: Keys, bits: tuple[int, int] = (8, 8), arch: str = "") -> Keys:
        words = [self.program, "run", network.save(self.folder / "model.onnx"), "--timing-only", "-o", self.folder]
        words += ["--activation-bits", str(bits[0]), "--weight-bits", str(bits[1]), *(["--arch", arch] if arch else [])]
        words += [word for key, value in keys.items() for word in ("--set", f"{key}={json.dumps(value)}")]
        subprocess.run(list(map(str, words)), check=True, capture_output=True)
        result: Keys = json.loads((self.folder / "result.json").read_text())
        return result

    def macro(self, macro: Macro, level: float = 1) -> tuple[float, float]:
        """TOPS/W and TOPS/mm2 of the crossbar alone. `level` multiplies its energies."""
        rows, weights = macro.shape
        cell_bits, pairs = macro.array["cell_bits"], macro.array["sign_pairs"]
        narrow, wide = (-(-(bits - pairs) // cell_bits) for bits in (macro.bits[1], 8))
        keys: Keys = {
            "clock_mhz": 1000 / macro.step_ns * max(1, round(macro.step_ns / 10)),
            "technology": {"node_nm": macro.nm, "volts": macro.volts},
            "mesh": "1x1",
            "mapping.tiling": "dense",
            "tile.crossbar": {"rows": rows, "cols": -(-weights * narrow // wide)},
            "tile.array": macro.array | {"read_ns": macro.step_ns},
            "tile.array.subarray": {"rows": rows, "cols": weights * narrow * (1 + pairs)},
            "energy": {name: {"times": level} for name in ("cell_read_pj", "dac_pj", "adc_pj")},
        }
        keys |= {"tile.analog.adc_bits": macro.adc_bits} if macro.adc_bits else {"tile.compute": "digital"}
        result = self.run(networks.product(rows, weights), keys, macro.bits)
        mm2 = sum(result["area_by_part_mm2"][part] for part in ("arrays", "dacs", "adcs", "adders"))
        return result["peak"]["tops_per_w"], result["peak"]["tops"] / mm2

    def macros(self) -> Iterator[Row]:
        for macro in MACROS:
            per_w, per_mm2 = self.macro(macro)
            yield Row(macro.name, "TOPS/W", macro.tops_per_w, per_w, PREDICTED, macro.source)
            if macro.tops_per_mm2:
                yield Row(macro.name, "TOPS/mm²", macro.tops_per_mm2, per_mm2, PREDICTED, macro.source)

    def voltages(self) -> Iterator[Row]:
        for fitted, other in (B, B_HIGH), (B_HIGH, B), (D, D_HIGH), (D_HIGH, D):
            level = self.macro(fitted)[0] / fitted.tops_per_w
            case = f"{other.name}, after fitting {fitted.volts} V"
            yield Row(case, "TOPS/W", other.tops_per_w, self.macro(other, level)[0], PREDICTED, other.source)

    def presets(self) -> Iterator[Row]:
        isaac, hermes, jia = (self.run(networks.product(8, 8), {}, arch=name) for name in ("isaac", "hermes", "jia"))
        # ISAAC works at 16 bits, where a product takes twice the cells and twice the steps.
        yield Row("`isaac`", "TOPS", 4 * 41.3, isaac["peak"]["tops"], INPUT, "transcribed")
        yield Row("`isaac`", "TOPS/W", 4 * 0.6275, isaac["peak"]["tops_per_w"], "its parts fitted", "transcribed")
        yield Row("`isaac`", "mm²", 85.4, isaac["area_mm2"], "its parts fitted", "transcribed")
        yield Row("`hermes`", "TOPS", 63.1, hermes["peak"]["tops"], INPUT, "its abstract")
        yield Row("`hermes`", "TOPS/W", 9.76, hermes["peak"]["tops_per_w"], FITTED, "its abstract")
        yield Row("`jia`", "TOPS", 3, jia["peak"]["tops"], INPUT, "its abstract")
        yield Row("`jia`", "TOPS/W", 30, jia["peak"]["tops_per_w"], PREDICTED, "its abstract")

    def five_layers(self) -> Row:
        cycles = self.run(networks.jia_five_layers(), {}, (4, 4), "jia")["latency_cycles"]
        return Row("Jia, five layers", "cycles", 66302, cycles, PREDICTED, "Stream, second-hand")

    def networks(self) -> Iterator[Row]:
        def rows(case: str, result: Keys, source: str, role: str = PREDICTED, **published: float) -> Iterator[Row]:
            units = {"frames_per_second": "frames/s", "energy_uj": "µJ", "latency_us": "µs"}
            for name, figure in published.items():
                yield Row(case, units[name], figure, result[name], role if name == "energy_uj" else PREDICTED, source)

        yield self.five_layers()
        result = self.run(networks.resnet(50), {}, (4, 4), "jia")
        yield from rows("Jia, ResNet-50", result, "its abstract", frames_per_second=581, energy_uj=333)
        for layers, rate, role in (34, 3199, FITTED), (50, 2502, "predicted from ResNet-34"):
            result = self.run(networks.resnet(layers), {}, arch="metis")
            for name, unit, published in ("frames_per_second", "frames/s", rate), ("power_w", "W", 7.1):
                yield Row(f"Metis, ResNet-{layers}", unit, published, result[name], role, "its paper")
        given = "its crossbars fitted"
        for case, shape, us, uj in (
            ("a layer's input", (2016, 224), 1.52, 1.51),
            ("an LSTM step", (1008, 2016), 1.43, 5.24),
        ):
            result = self.run(networks.product(*shape), HERMES, arch="hermes")
            yield from rows(f"HERMES, {case}", result, NOTES, given, latency_us=us, energy_uj=uj)
        result = self.run(networks.resnet(18, 256), BRUSCHI, arch="hermes")
        yield from rows(
            "Bruschi, ResNet-18", result, "simulated; " + NOTES, given, frames_per_second=3303, energy_uj=938
        )
        result = self.run(networks.resnet(32, 32), JAIN, (8, 4))
        yield from rows("Jain, ResNet-32", result, "simulated; " + NOTES, latency_us=434, energy_uj=22.7)


def survey(bench: Bench, path: Path) -> str:
    """Leaves out the rows that lack a figure, and those that apply more than 8 bits at once."""
    ratios: dict[str, list[float]] = {}
    for row in csv.DictReader(path.open(encoding="utf-8-sig", errors="replace")):
        kind = {"SRAM": "sram", "eNVM": "reram"}.get(row["Architecture"])
        is_digital = row["Compute Model"] == "DIMC"
        try:
            nm, volts, ns, per_w = (float(row[name]) for name in ("Tech (nm)", "Supply V(V)", "T_core(ns)", "TOPS/W"))
            dac_bits, cell_bits, rows, adcs = (math.ceil(float(row[name])) for name in ("B_x", "B_w", "N", "N_ADC"))
            adc_bits = None if is_digital else math.ceil(float(row["B_ADC"]))
        except ValueError:
            continue
        if not kind or max(dac_bits, cell_bits) > 8:
            continue
        slices, steps = -(-8 // cell_bits), -(-8 // dac_bits)
        weights = max(1, adcs // slices)
        array = cells(kind, cell_bits, dac_bits, weights * slices)
        macro = Macro("", UIUC, nm, volts, (rows, weights), (8, 8), ns, array, adc_bits, per_w, None)
        # The survey counts operations of one bit by one.
        one_bit = bench.macro(macro)[0] * slices * cell_bits * steps * dac_bits
        ratios.setdefault(f"{kind}, {'digital' if is_digital else 'analog'}", []).append(one_bit / per_w)
    lines = ["| macros | rows of the survey | median ratio of TOPS/W | within a factor of 3.5 |", "|---" * 4 + "|"]
    for name, found in sorted(ratios.items()):
        near = sum(1 / 3.5 <= ratio <= 3.5 for ratio in found)
        lines.append(f"| {name} | {len(found)} | {statistics.median(found):.2f} | {near} |")
    return "\n".join(lines)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def table(rows: list[Row]) -> str:
    lines = ["| case | figure | published | tilecast | ratio | tilecast's is | source |", "|---" * 7 + "|"]
    for row in rows:
        numbers = figure(row.published), figure(row.simulated), f"{row.ratio:.2f}"
        lines.append(f"| {' | '.join([row.case, row.figure, *numbers, row.role, row.source])} |")
    return "\n".join(lines)


def main() -> None:
    tables = ["macros", "voltages", "presets", "networks"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    parser.add_argument("--survey", type=Path)
    parser.add_argument("tables", nargs="*", default=tables)
    arguments = parser.parse_args()
    if not set(arguments.tables) <= set(tables):
        parser.error(f"the tables are {', '.join(tables)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.tilecast, Path(folder))
        for name in arguments.tables:
            print(table(list(getattr(bench, name)())), end="\n\n", flush=True)
        if arguments.survey:
            print(survey(bench, arguments.survey))


if __name__ == "__main__":
    main()
