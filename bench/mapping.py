#!/usr/bin/env python3
"""Times `tilecast map` for about 300 and about 3,000 tiles, and prints how time and memory grow.

    mapping.py [--tilecast FILE]

The model is a made-up residual network. It grows by taking ten times the layers, or by cutting the same layers
into smaller crossbars. Needs numpy and onnx.
"""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

CHANNELS, SIDE = 64, 14
OPTIONS = {
    "blocks, xy": [],
    "dense, replicated, balanced": ["mapping={tiling: dense, replicate: true, routing: balanced}"],
}


class Mapped(NamedTuple):
    tiles: int
    seconds: float
    mib: float


def write_model(path: Path, blocks: int) -> Path:
    weights = numpy_helper.from_array(np.ones((CHANNELS, CHANNELS, 3, 3), np.float32), "w")
    nodes = []
    for n in range(blocks):
        nodes += [
            helper.make_node("Conv", [f"x{n}", "w"], [f"a{n}"], pads=[1] * 4),
            helper.make_node("Conv", [f"a{n}", "w"], [f"b{n}"], pads=[1] * 4),
            helper.make_node("Add", [f"b{n}", f"x{n}"], [f"x{n + 1}"]),
        ]
    ends = [
        helper.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, [1, CHANNELS, SIDE, SIDE]) for n in (0, blocks)
    ]
    graph = helper.make_graph(nodes, "residual", ends[:1], ends[1:], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def map_model(program: Path, model: Path, settings: list[str]) -> Mapped:
    folder = model.with_suffix("")
    command = [str(program), "map", str(model), "-o", str(folder), *(w for s in settings for w in ("--set", s))]
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], capture_output=True, text=True, check=True)
    user, system, kib = map(float, done.stderr.split()[-3:])
    units = json.loads((folder / "mapping.json").read_text())["map_dict"].values()
    return Mapped(len({tuple(unit["position"]) for unit in units}), user + system, kib / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    program = parser.parse_args().tilecast
    with tempfile.TemporaryDirectory() as folder:
        short, deep = (write_model(Path(folder, f"{blocks}.onnx"), blocks) for blocks in (25, 250))
        for name, settings in OPTIONS.items():
            small = map_model(program, short, ["tile.crossbar={rows: 96, cols: 64}", *settings])
            print(f"{name}: {small.tiles} tiles in {small.seconds:.1f} s and {small.mib:.0f} MiB")
            for way, model, size in (
                ("more layers", deep, "96, cols: 64"),
                ("smaller crossbars", short, "40, cols: 16"),
            ):
                large = map_model(program, model, [f"tile.crossbar={{rows: {size}}}", *settings])
                power = math.log(large.seconds / small.seconds, large.tiles / small.tiles)
                print(f"  {way}: {large.tiles} tiles, {large.seconds / small.seconds:.1f} x the time", end=" ")
                print(f"(n^{power:.2f}), {large.mib / small.mib:.1f} x the memory")


if __name__ == "__main__":
    main()
