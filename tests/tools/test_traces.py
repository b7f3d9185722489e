"""trace.json against the Trace Event Format's rules, and trace.vcd through pyvcd's parser."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise, product
from pathlib import Path

import pytest
from vcd.reader import TokenKind, tokenize


def spans_by_track(folder):
    """Checks each event's fields, and that the spans of a track do not overlap."""
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    processes = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    threads = {
        (event["pid"], event["tid"]): event["args"]["name"] for event in events if event["name"] == "thread_name"
    }
    tracks, ends = defaultdict(list), Counter()
    for event in events:
        assert event["ph"] in ("M", "X", "C") and isinstance(event["name"], str)
        if event["ph"] == "X":
            assert round(event["ts"] * 1000) == event["args"]["cycle"]
            assert round(event["dur"] * 1000) == event["args"]["cycles"] > 0
            tracks[processes[event["pid"]], threads[event["pid"], event["tid"]]].append(event["args"] | event)
            assert ends[event["tid"]] <= event["args"]["cycle"]
            ends[event["tid"]] = event["args"]["cycle"] + event["args"]["cycles"]
    return tracks


def levels(folder):
    """For each process and counter, its cycles and values."""
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    processes = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    counters = defaultdict(list)
    for event in events:
        if event["ph"] == "C":
            counters[processes[event["pid"]], event["name"]].append((round(event["ts"] * 1000), event["args"]["value"]))
    assert all(a[0] < b[0] for changes in counters.values() for a, b in pairwise(changes))
    return counters


def mean_of(changes, end):
    return sum((min(b[0], end) - a[0]) * a[1] for a, b in pairwise([*changes, (end, 0)]) if a[0] < end) / end


def waves(folder):
    """For each scope and signal, its cycles and values."""
    names, changes, scope, now = {}, defaultdict(list), None, -1
    with (folder / "trace.vcd").open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope = token.data.ident
            elif token.kind is TokenKind.VAR:
                names[token.data.id_code] = scope, token.data.reference
            elif token.kind is TokenKind.CHANGE_TIME:
                assert token.data > now
                now = token.data
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                changes[names[token.data.id_code]].append((now // 1000, int(token.data.value)))
    return changes


def test_both_traces_show_the_work_that_was_done(traced, awkward_name):
    folder, result = traced
    tracks, signals = spans_by_track(folder), waves(folder)
    reading = Counter()
    for (_, track), spans in tracks.items():
        for span in spans if track == "crossbar" else []:
            reading[span["name"]] += span["cycles"]
    if result["layers"][0]["tile_type"] == "tile" and not result["arch"]["mapping"]["replicate"]:
        assert reading[awkward_name] == 3 * 28 * 28 * 32
    crossbars = [changes for (_, name), changes in signals.items() if name == "crossbar"]
    assert sum((b[0] - a[0]) * a[1] for changes in crossbars for a, b in pairwise(changes)) == reading.total()
    assert signals["chip", "frames_done"][-1] == (result["total_cycles"], 3)
    # Three frames are two batches.
    running = Counter(span["stage"] for (_, track), spans in tracks.items() if track == "stages" for span in spans)
    assert running == dict.fromkeys(range(len(result["stages"])), 2)
    for stage, figures in enumerate(result["stages"]):
        loads = [span for span in tracks["chip", "programming"] if span["stage"] == stage]
        assert len(loads) == (2 if figures["reload_cycles"] else 0)
    assert sum(span["cycles"] for span in tracks["host", "working"]) == 3 * result["host_cycles"]
    for memory in result["memories"]:
        # The weights of a batch are read twice, and not one and a half times.
        frames = 4 if memory["name"] == "dram" else 3
        busy = sum(span["cycles"] for span in tracks["memory " + memory["name"], "working"])
        assert busy == pytest.approx(frames * memory["busy_cycles"], rel=0.1)


def test_the_waveform_counts_the_flits_between_dies(tilecast, tmp_path):
    """Each of a flit's 128 bits takes 0.5 pJ."""
    tilecast("run", "--frames", 1, "--trace", "--set", "mesh=4x4", "--set", "chiplets.width=2", "-o", tmp_path)
    energy_uj = json.loads((tmp_path / "result.json").read_text())["energy_by_part_uj"]["die_links"]
    _, flits = waves(tmp_path)["chip", "flits_between_dies"][-1]
    assert flits == round(energy_uj * 1e6 / 0.5 / 128) > 0


def test_levels_add_up_to_the_flits_the_memories_and_the_energy(traced):
    folder, result = traced
    counters, signals, end = levels(folder), waves(folder), result["total_cycles"]
    tracks = spans_by_track(folder)
    assert all(
        0 <= value <= 100 for (_, name), changes in counters.items() if name != "power_w" for _, value in changes
    )
    for (process, name), changes in counters.items():
        if process.startswith("router"):
            scope = "router_" + "_".join(re.findall(r"\d+", process))
            assert [change for change in signals[scope, name] if change != (0, 0)] == [
                (cycle, round(10 * value)) for cycle, value in changes
            ]
    if len(result["dies"]) == 1:
        width, height = result["arch"]["mesh"].values()
        steps = {"east": (1, 0), "west": (-1, 0), "south": (0, 1), "north": (0, -1)}
        flits = 0
        for x, y, (side, (dx, dy)), mesh in product(range(width), range(height), steps.items(), ("", "sums_")):
            if 0 <= x + dx < width and 0 <= y + dy < height:
                flits += mean_of(counters[f"router ({x}, {y})", f"{mesh}{side}_load"], end) * end / 100
        assert flits == pytest.approx(result["flit_hops"], rel=0.02)
    for memory in result["memories"]:
        name = "memory " + memory["name"]
        busy = sum(span["cycles"] for span in tracks[name, "working"])
        assert mean_of(counters[name, "load"], end) == pytest.approx(100 * busy / end, abs=0.5)
    if not result["stages"]:
        idle = sum(result["energy_by_part_uj"][part] for part in ("idle", "clock", "leakage"))
        energy_uj = 3 * (result["energy_uj"] - idle) + idle * end / result["interval_cycles"]
        assert mean_of(counters["chip", "power_w"], end) * end / 1000 == pytest.approx(energy_uj, rel=0.03)
    assert mean_of(signals["chip", "power_uw"], end) == pytest.approx(
        1e6 * mean_of(counters["chip", "power_w"], end), rel=1e-4
    )


def test_the_link_that_the_report_blames_is_full_and_stalls_the_one_before_it(cli):
    """Only the link between the dies is slow, so flits queue up to the west of it."""
    chip = [
        "mesh=4x1",
        "chiplets={width: 2, link_bits: 1}",
        "tile.mvm_cycles=8",
        "mapping.places={'0,0,0,0': [2, 0]}",
        "noc={vcs: 1, vc_depth: 2}",
    ]
    words = [cli.float_model, "--to", "/stem/stem.0/Conv_output_0", "--timing-only", "--frames", 1, "--trace"]
    result, _ = cli.result("run", *words, *(word for setting in chip for word in ("--set", setting)))
    counters = levels(Path("out"))
    assert "between dies from (2, 0) to (1, 0)" in result["bottleneck"]["name"]
    assert (
        mean_of(counters["router (2, 0)", "west_load"], result["total_cycles"])
        > 100 * result["bottleneck"]["utilization"] - 5
    )
    assert mean_of(counters["router (0, 0)", "east_stalls"], result["total_cycles"]) > 0
    assert mean_of(counters["router (0, 0)", "west_stalls"], result["total_cycles"]) == 0


def test_limits_leave_one_tile_and_a_range_of_cycles(tilecast, tmp_path):
    limits = ["--trace-tile", "0,0", "--trace-cycles", "1000:2000"]
    tilecast("run", "--timing-only", "--set", "mapping.placement=snake", *limits, "-o", tmp_path)
    tracks, signals = spans_by_track(tmp_path), waves(tmp_path)
    assert {place for place, _ in tracks} == {"chip", "tile (0, 0)"}
    assert [(span["cycle"], span["cycles"]) for span in tracks["tile (0, 0)", "crossbar"]] == [(1000, 1000)]
    assert signals["tile_0_0", "crossbar"] == [(1000, 1)]
    counters = levels(tmp_path)
    assert {place for place, _ in counters} == {"chip", "router (0, 0)"}
    assert all(1000 <= cycle < 2000 for changes in counters.values() for cycle, _ in changes)
    assert all(1000 <= cycle < 2000 for changes in signals.values() for cycle, _ in changes)
