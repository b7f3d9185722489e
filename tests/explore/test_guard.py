"""What keeps a wrong answer from passing in silence."""

import json
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np


def kinds(result):
    return [problem["kind"] for problem in result["problems"]]


def test_check_fails_when_a_layer_falls_to_the_host(cli):
    cli("run", "--timing-only", "-o", "a")
    cli("run", "--timing-only", "--set", "mapping.host_operators=Gemm", "-o", "b")
    assert "host" in cli("check", "a", "b", "--tolerance", "1000%", status=1)


def test_check_refuses_a_baseline_that_lost_a_figure(cli):
    result = cli.result("run", "--timing-only")[0]
    del result["latency_cycles"]
    Path("a.json").write_text(json.dumps(result))
    assert "latency_cycles" in cli("check", "a.json", "out", status=2)


def test_more_tiles_of_the_same_die_pass(cli):
    result = cli.result("run", "--timing-only")[0]
    Path("a.json").write_text(json.dumps(result | {"tiles_used": 1}))
    cli("check", "a.json", "out")
    assert "WORSE" in cli("check", "a.json", "out", "--tolerance", "tiles=0%", status=1)


def test_suite_limits_and_names(cli):
    def suite(limit):
        Path("suite.yaml").write_text(f"cases: [{{name: café, timing_only: true, limits: {{tiles_used: {limit}}}}}]")

    suite(1000)
    cli("regress", "suite.yaml", "--update")
    suite(1)
    assert "tiles_used" in cli("regress", "suite.yaml", status=1)
    assert [case.get("name") for case in ElementTree.parse("out/junit.xml").iter("testcase")] == ["café"]


def test_overflow_is_a_problem_and_off_the_front(cli):
    assert kinds(cli.result("run", "--frames", 1)[0]) == []
    assert kinds(cli.result("run", "--frames", 1, "--set", "tile.sum_bits=8")[0]) == ["overflow"]
    assert "overflow" in cli("run", "--timing-only", "--set", "tile.sum_bits=8")
    narrow, wide = cli.rows("--vary", "tile.sum_bits=8,32", "--input", cli.images, "--frames", 1, folder="sweep")
    assert "overflow" in narrow["problems"]
    assert (narrow["pareto"].lower(), wide["pareto"].lower(), wide["problems"]) == ("false", "true", "")


def test_ruined_outputs_are_a_problem(cli):
    np.save("x.npy", np.load(cli.images)[:4])
    np.save("dark.npy", np.load("x.npy").astype(np.float32) / 1000)
    sound, ruined = (
        cli.result("run", cli.float_model, "--input", "x.npy", "--calib", calib)[0] for calib in ("x.npy", "dark.npy")
    )
    assert (kinds(sound), kinds(ruined)) == ([], ["inaccurate"])


def test_a_folder_holds_one_run(cli):
    cli("run", "--frames", 1, "--trace")
    cli("export", "out")
    Path("out/outputs/mine.txt").write_text("mine")
    cli("map", "--set", "tile.crossbar.rows=64")
    left = {path.name for path in Path("out").rglob("*") if path.is_file()}
    assert {"mine.txt", "program.tcp"} <= left
    assert not [name for name in left if name == "result.json" or name.endswith((".npy", ".hex", ".vcd"))]


def test_rows_decode_from_mapping_json_alone(cli):
    cli("map")
    units = json.loads(Path("out/mapping.json").read_text())["map_dict"]
    convolutions = [unit for unit in units.values() if unit["xbar_icfg"]]
    assert convolutions
    for unit in convolutions:
        for position, first, end in unit["xbar_icfg"]:
            assert position < np.prod(unit["conv_kernel_size"])
            assert first < end <= unit["conv_num_ichan"]


def test_small_refusals(cli):
    assert "frobnicate" in cli("frobnicate", status=2)
    assert "did you mean" not in cli("map", "--set", "zzzzqq=1", status=2)
    np.save("labels.npy", np.load(cli.labels) + 0.5)
    assert "labels.npy" in cli("infer", "--input", cli.images, "--labels", "labels.npy", status=2)
    assert "at most 100" in cli("map", "--percentile", 101, status=2)
    assert "to 100000000" in cli("run", "--frames", 10**9, status=2)
    assert "mapping.tiling" in cli("map", "--set", "tile.crossbar.cols=1", status=2)
    Path("trace.csv").write_text("cycle,source,destination,note\n0,0,1,first\n")
    assert "'note' is not read" in cli("noc", "--set", "mesh=2x2", "--trace", "trace.csv")
    assert "lower noc.vcs" in cli("noc", "--set", "mesh=256x256", "--set", "noc.vcs=32", status=2)


def test_method_and_percentile(cli):
    assert "--percentile" in cli("map", "--percentile", 99, "--method", "mse", status=2)
    Path("sweep.yaml").write_text(f"model: {cli.float_model}\nmethod: mse\npercentile: 99\nvary: {{noc.vcs: [1]}}\n")
    assert "the later key, percentile, is taken" in cli("sweep", "sweep.yaml")
    assert "--percentile 99" in Path("out/results.csv").read_text()


def test_chips_that_differ_in_a_list(cli):
    cli("run", "--timing-only", "--set", "mesh=6x6", "-o", "a")
    cli("run", "--timing-only", "--set", "mesh=6x6", "--set", "mapping.dead_tiles=[[5, 5]]", "-o", "b")
    assert "the chips differ" in cli("check", "a", "b", "--tolerance", "100%")


def test_junit_holds_any_name(cli):
    Path("suite.yaml").write_text('cases: [{name: a, model: "no\\uFFFFfile.onnx"}]')
    cli("regress", "suite.yaml", status=2)
    assert len(list(ElementTree.parse("out/junit.xml").iter("testcase"))) == 1


def test_unfinished_files_do_not_stay(cli):
    def end_with(number):
        process = cli.start("run", "--frames", 10**6)
        while not list(Path().glob("out/**/*.part")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        process.communicate()
        return list(Path().glob("out/**/*.part"))

    assert not end_with(signal.SIGHUP)
    assert end_with(signal.SIGKILL)
    cli("run", "--frames", 1)
    assert not list(Path().glob("out/**/*.part"))
