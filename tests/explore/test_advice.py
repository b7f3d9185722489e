"""The sentence of advice, and run --advise."""

import json
import re
from pathlib import Path

import pytest

STREAMING = [
    "mesh=2x2",
    "tile={compute: digital, crossbar: {rows: 256, cols: 64}, mvm_cycles: 8, write_cycles: 1, weight_banks: 2}",
    "mapping={tiling: dense, batch: 1}",
]
DENSE = "mapping={tiling: dense, replicate: true, routing: balanced}"

# Each chip is starved of one thing, which its advice must name.
STARVED = {
    "link": (["noc.link_bits=8", "tile.mvm_cycles=8"], "noc.link_bits=16"),
    "crossbar": ([DENSE, "mesh=3x3", "tile.mvm_cycles=512"], "tile.mvm_cycles=256"),
    "adcs": (["tile.array.adcs=1"], "tile.array.adcs=2"),
    "vector": (["tile.vector_lanes=1", "tile.mvm_cycles=8"], "tile.vector_lanes=2"),
    "engine": (["tile={compute: none, matrix_macs: 64}"], "tile.matrix_macs=128"),
    "host's port": (["host.bytes_per_cycle=0.01"], "host.bytes_per_cycle=0.02"),
    "host": (["host.ops_per_cycle=0.01", "mapping.host_operators=[Gemm]"], "host.ops_per_cycle=0.02"),
    "dies": (["mesh=4x4", "chiplets={width: 1, link_bits: 1}"], "chiplets.link_bits=2"),
    "dram": ([*STREAMING, "memories.dram={kind: ddr4, gb_per_s: 0.5}"], "memories.dram.gb_per_s=1"),
    "transfer": ([*STREAMING, "host.bytes_per_cycle=0.5"], "mapping.batch=2"),
    "writes": (["mesh=2x2", "tile.write_cycles=1000", "mapping.batch=1"], "tile.write_cycles=500"),
}


def timed(cli, settings, *more):
    words = [word for setting in settings for word in ("--set", setting)]
    return cli.result("run", "--timing-only", "--frames", 1, *words, *more)[0]


def settings_of(entry):
    return [f"{key}={json.dumps(value)}" for key, value in entry["set"].items()]


@pytest.mark.parametrize("name", STARVED)
def test_the_sentence_names_what_is_short_and_that_gains(name, cli):
    chip, remedy = STARVED[name]
    before = timed(cli, chip)
    sentence = before["bottleneck"]["advice"]
    assert remedy in sentence
    assert timed(cli, [*chip, remedy])["interval_cycles"] < before["interval_cycles"] / 1.1
    for key, value in re.findall(r"([\w.]+)=(\w+)[ )]", sentence):
        own = before["arch"]
        for part in key.split("."):
            own = own[part]
        assert str(own).lower() != value
    assert not before["stages"] or "mesh" not in sentence


@pytest.mark.parametrize("name", ["link", "dram", "host"])
def test_advice_is_ranked_and_is_what_a_run_gives(name, cli):
    chip, _ = STARVED[name]
    result = timed(cli, chip, "--advise")
    assert not list(Path("out").glob(".*"))
    gains = [result["interval_cycles"] / entry["interval_cycles"] for entry in result["advice"]]
    assert gains[0] >= 1.1 and gains[0] >= max(gains) / 1.01 and min(gains) >= 1.02
    assert result["bottleneck"]["advice"].lower().startswith(result["advice"][0]["what"].lower())
    for entry in result["advice"][0], result["oversized"][0]:
        again = timed(cli, chip + settings_of(entry))
        assert not again["problems"]
        for figure in "interval_cycles", "latency_cycles", "energy_uj", "area_mm2":
            assert entry[figure] == again[figure]


def test_what_is_oversized_is_named_and_costs_no_speed(cli):
    result = timed(cli, ["mesh=8x8", "tile.buffer_kib=1024", "noc.link_bits=1024"], "--advise")
    assert {"mesh.width", "tile.buffer_kib", "noc.link_bits"} <= {key for e in result["oversized"] for key in e["set"]}
    for entry in result["oversized"]:
        assert entry["area_mm2"] < result["area_mm2"] or entry["energy_uj"] < result["energy_uj"]
        assert all(entry[figure] <= 1.02 * result[figure] for figure in ("interval_cycles", "latency_cycles"))


def test_two_parts_that_are_both_full_get_a_pair_of_remedies(cli):
    # A frame has 784 bytes, and the first layer has as many windows.
    chip = ["tile.mvm_cycles=99", "host.bytes_per_cycle=0.01"]
    result = timed(cli, chip, "--advise")
    assert result["bottleneck"]["kind"] == "host" and result["rejected_advice"]
    assert "host.bytes_per_cycle" in result["advice"][0]["set"] and len(result["advice"][0]["set"]) > 1
    assert result["advice"][0]["gain"] >= 1.1


def test_a_run_with_values_keeps_its_outputs(cli):
    plain, _ = cli.result("run", "--frames", 2, "--verify")
    advised, _ = cli.result("run", "--frames", 2, "--verify", "--advise")
    assert advised["output_sha256"] == plain["output_sha256"] and advised["advice"] and "advice" not in plain
