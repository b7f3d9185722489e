"""The export, as Verilator and a plain reader of its files see it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

REPLAY = Path(__file__).parents[2] / "examples/rtl_replay/run"
STEPS = {1: (1, 0), 2: (-1, 0), 4: (0, 1), 8: (0, -1)}


def words(path):
    lines = [line.split() for line in path.read_text().splitlines()]
    return np.array([[int.from_bytes(bytes.fromhex(word), "big", signed=True) for word in line] for line in lines])


@pytest.mark.parametrize("key", ["1,0,0,0", "8,0,0,0"], ids=["a convolution", "the root of a merge"])
def test_verilator_replays_a_unit_bit_for_bit(tilecast, tmp_path, key):
    tilecast("map", "-o", tmp_path)
    tilecast("export", tmp_path, "--tile", key, "--frames", 2)
    unit = tmp_path / "export/units" / key.replace(",", "_")
    done = subprocess.run([REPLAY, unit], capture_output=True, text=True, check=False)
    assert f"{len(words(unit / 'vectors/output.hex'))} windows" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 0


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
