"""The export, as Verilator and a plain reader of its files see it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

REPLAY = Path(__file__).parents[2] / "examples/rtl_replay/run"
STEPS = {1: (1, 0), 2: (-1, 0), 4: (0, 1), 8: (0, -1)}


def words(path):
    lines = [line.split() for line in path.read_text().splitlines()]
    return np.array([[int.from_bytes(bytes.fromhex(word), "big", signed=True) for word in line] for line in lines])


def replayed(unit):
    done = subprocess.run([REPLAY, unit], capture_output=True, text=True, check=False)
    assert f"gave {len(words(unit / 'vectors/output.hex'))} pixels" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 0


def test_verilator_replays_the_root_of_a_merge_bit_for_bit(tilecast, tmp_path):
    tilecast("map", "-o", tmp_path)
    tilecast("export", tmp_path, "--tile", "8,0,0,0", "--frames", 2)
    replayed(tmp_path / "export/units/8_0_0_0")


def test_verilator_replays_an_add_a_table_and_pools_bit_for_bit(tilecast, tmp_path):
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"], pads=[1] * 4),
        helper.make_node("LeakyRelu", ["a"], ["b"], alpha=0.3),
        helper.make_node("Add", ["b", "x"], ["c"]),
        helper.make_node("Tanh", ["c"], ["d"]),
        helper.make_node("MaxPool", ["d"], ["e"], kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 0]),
        helper.make_node("AveragePool", ["e"], ["f"], kernel_shape=[2, 3], pads=[1, 1, 0, 1], count_include_pad=1),
        helper.make_node("AveragePool", ["f"], ["y"], kernel_shape=[2, 2], pads=[0, 0, 1, 1]),
    ]
    weights = numpy_helper.from_array(random.normal(0, 0.2, (4, 4, 3, 3)).astype(np.float32), "w")
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("x", [1, 4, 9, 7]), ("y", None))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "block", *ends, [weights]), opset_imports=[helper.make_opsetid("", 17)]
    )
    onnx.save(model, tmp_path / "block.onnx")
    np.save(tmp_path / "x.npy", random.normal(0, 1, (2, 4, 9, 7)).astype(np.float32))
    tilecast("map", tmp_path / "block.onnx", "--calib", tmp_path / "x.npy", "-o", tmp_path)
    tilecast("export", tmp_path, "--tile", "0,0,0,0", "--input", tmp_path / "x.npy")
    steps = json.loads((tmp_path / "export/manifest.json").read_text())["units"]["0,0,0,0"]["steps"]
    assert {step["step"] for step in steps} >= {
        "rescale",
        "add",
        "table",
        "max_pool",
        "average_pool",
        "average_pool_with_padding",
    }
    replayed(tmp_path / "export/units/0_0_0_0")


@pytest.mark.parametrize(
    ("cell_bits", "pairs", "weight_bits"), [(2, False, 8), (3, True, 8), (4, True, 4), (8, False, 8)]
)
def test_cells_add_up_to_the_weights(cell_bits, pairs, weight_bits, cli):
    array = f"tile.array={{cell_bits: {cell_bits}, sign_pairs: {pairs}}}"
    cli("map", cli.float_model, "--calib", cli.images, "--weight-bits", weight_bits, "--set", array)
    cli("export", "out")
    unit = json.loads(Path("out/export/manifest.json").read_text())["units"]["1,0,0,0"]
    folder = Path("out/export", unit["folder"])
    weights = words(folder / "weights.hex")
    slices = -(-(weight_bits - pairs) // cell_bits)
    levels = np.array(
        [[int(word, 16) for word in line.split()] for line in (folder / "cells.hex").read_text().splitlines()]
    )
    levels = levels.reshape(*weights.shape, slices, 1 + pairs)
    assert levels.max() < 2**cell_bits and unit["cells"]["over_range"] == 0
    assert not pairs or not levels.min(axis=3).any()
    signed = levels[..., 0] - levels[..., 1] if pairs else levels[..., 0]
    assert np.array_equal(signed @ 2 ** (cell_bits * np.arange(slices)) + unit["cells"]["base"], weights)


def test_verilator_notices_one_wrong_word(tilecast, tmp_path):
    tilecast("map", "-o", tmp_path)
    tilecast("export", tmp_path, "--tile", "8,0,0,0")
    output = tmp_path / "export/units/8_0_0_0/vectors/output.hex"
    output.write_text(output.read_text()[:-9] + "000003e8\n")
    done = subprocess.run([REPLAY, output.parents[1]], capture_output=True, text=True, check=False)
    assert done.returncode != 0 and "lane 9" in done.stdout and "not 1000" in done.stdout


def test_partial_sums_are_windows_times_weights(tilecast, tmp_path):
    chip = ["tile.crossbar={rows: 100, cols: 32}", "mapping={tiling: dense, batch: 1}", "mesh=3x2"]
    tilecast("map", "-o", tmp_path, *(word for setting in chip for word in ("--set", setting)))
    children = [
        key for key in json.loads((tmp_path / "mapping.json").read_text())["map_dict"] if not key.endswith(",0")
    ]
    tilecast("export", tmp_path, "--frames", 2, *(word for key in children for word in ("--tile", key)))
    assert len(children) > 20
    for key in children:
        unit = tmp_path / "export/units" / key.replace(",", "_")
        own = words(unit / "vectors/windows.hex") @ (words(unit / "weights.hex") - words(unit / "weight_zeros.hex").T)
        assert np.array_equal(own + words(unit / "vectors/sums.hex"), words(unit / "vectors/output.hex")), key


def tiles_reached(folder, number, flow, manifest):
    mesh, topology = manifest["arch"]["mesh"], manifest["topology"]
    tables = {
        tuple(map(int, path.stem.split("_"))): {word >> 8 & 0xFFFFF: word for word in words(path).ravel()}
        for path in folder.iterdir()
    }
    across, down = {1: (1, 1), 2: (2, 1), 4: (2, 2)}[topology["tiles_per_router"]]
    open_routers, reached = [tuple(flow["first_router"])], set()
    for x, y in open_routers:
        word = tables[x, y][number]
        tiles = word >> 28 if across > 1 else word >> 4 & 1
        reached |= {(x + tile % 2, y + tile // 2) for tile in range(4) if tiles >> tile & 1}
        beside = [(x + dx * across, y + dy * down) for bit, (dx, dy) in STEPS.items() if word & bit]
        assert not any([*min((x, y), at), *max((x, y), at)] in topology["dead_links"] for at in beside)
        open_routers += [at for at in beside if 0 <= at[0] < mesh["width"] and 0 <= at[1] < mesh["height"]]
    return reached


def test_router_tables_lead_each_flow_to_its_receivers(traced, tilecast):
    folder, result = traced
    tilecast("export", folder)
    manifest = json.loads((folder / "export/manifest.json").read_text())
    routers = folder / "export/routers"
    for stage, flows in enumerate(manifest["flows"]):
        units = [unit for unit in manifest["units"].values() if unit["stage"] == stage]
        for number, flow in enumerate(flows):
            readers = {
                tuple(unit["position"])
                for unit in units
                if any(inlet["flow"] == number for port in unit["ports"] for inlet in port["inlets"])
            }
            assert tiles_reached(routers / f"stage{stage}", number, flow, manifest) == readers
        for number, flow in enumerate(manifest["weight_flows"][stage]):
            loaded = {tuple(unit["position"]) for unit in units if unit.get("weight_flow") == number}
            assert tiles_reached(routers / f"weights{stage}", number, flow, manifest) == loaded
    assert any(manifest["weight_flows"]) == bool(result["stages"])
    assert len(manifest["flows"]) == max(1, len(result["stages"]))
