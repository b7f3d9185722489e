import json
import os
import subprocess
from pathlib import Path

import onnx
import pytest

NAME = '=</script><b id="x">$end \\ {{data}} é'


def run(*words):
    program = os.environ.get("TILECAST", "build/tilecast")
    done = subprocess.run([program, *map(str, words)], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="session")
def tilecast():
    return run


@pytest.fixture(scope="session")
def awkward_name():
    return NAME


@pytest.fixture(
    scope="session",
    params=[
        ["mesh=4x3"],
        ["mesh=2x2", "mapping.batch=2"],
        ["mesh=3x3", "mapping={tiling: dense, replicate: true}", "noc={merge_network: separate, link_bits: 32}"],
        [
            "mesh=2x2",
            "tile={weight_banks: 2, array: {cell: sram}}",
            "tile_types.engine={count: 1, compute: none, matrix_macs: 512}",
            "memories={dram: {kind: lpddr4, ports: [west 1]}, shared: {kind: sram}}",
            "mapping={batch: 2, host_operators: [Gemm], tile_type: {/block2/shortcut/shortcut.0/Conv: engine}}",
        ],
        [
            "mesh=6x4",
            "chiplets={width: 2, link_bits: 64}",
            "noc={tiles_per_router: 4, dead_links: [[1, 0, 2, 0]]}",
            "faults={tiles: 0.1, seed: 1}",
        ],
    ],
    ids=["plain", "staged", "dense", "memories", "dies"],
)
def traced(request, tmp_path_factory):
    """The folder and result of three frames of the example, whose first layer has an awkward name."""
    folder = tmp_path_factory.mktemp("traced")
    model = onnx.load(Path(__file__).parents[2] / "examples/fashion_mnist/model.qdq.onnx")
    next(node for node in model.graph.node if node.op_type == "Conv").name = NAME
    onnx.save(model, folder / "a<b>.onnx")
    settings = [word for setting in request.param for word in ("--set", setting)]
    run("run", folder / "a<b>.onnx", "--frames", 3, "--trace", "-o", folder, *settings)
    return folder, json.loads((folder / "result.json").read_text())
