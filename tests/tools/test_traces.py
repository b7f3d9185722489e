"""trace.json against the Trace Event Format's rules, and trace.vcd through pyvcd's parser."""

import json
from collections import Counter, defaultdict
from itertools import pairwise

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
        assert event["ph"] in ("M", "X") and isinstance(event["name"], str)
        if event["ph"] == "X":
            assert round(event["ts"] * 1000) == event["args"]["cycle"]
            assert round(event["dur"] * 1000) == event["args"]["cycles"] > 0
            tracks[processes[event["pid"]], threads[event["pid"], event["tid"]]].append(event["args"] | event)
            assert ends[event["tid"]] <= event["args"]["cycle"]
            ends[event["tid"]] = event["args"]["cycle"] + event["args"]["cycles"]
    return tracks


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


def test_limits_leave_one_tile_and_a_range_of_cycles(tilecast, tmp_path):
    limits = ["--trace-tile", "0,0", "--trace-cycles", "1000:2000"]
    tilecast("run", "--timing-only", "--set", "mapping.placement=snake", *limits, "-o", tmp_path)
    tracks, signals = spans_by_track(tmp_path), waves(tmp_path)
    assert {place for place, _ in tracks} == {"chip", "tile (0, 0)"}
    assert [(span["cycle"], span["cycles"]) for span in tracks["tile (0, 0)", "crossbar"]] == [(1000, 1000)]
    assert signals["tile_0_0", "crossbar"] == [(1000, 1)]
    assert all(1000 <= cycle < 2000 for changes in signals.values() for cycle, _ in changes)
