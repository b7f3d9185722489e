import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

OLD = Path(__file__).with_name("format_1_result.json")


@pytest.mark.parametrize("figure", ["latency_cycles", "interval_cycles", "energy_uj", "area_mm2"])
def test_check_fails_only_beyond_the_tolerance(figure, cli):
    result = cli.result("run", "--timing-only")[0]
    for name, value in {"a": 1000, "b": 1020, "c": 1021}.items():
        Path(name).write_text(json.dumps(result | {figure: value}))
    assert "within tolerance" in cli("check", "a", "b")
    assert "+2.10%  WORSE" in cli("check", "a", "c", status=1)
    assert "better" in cli("check", "c", "a", "--tolerance", "0")
    cli("check", "a", "c", "--tolerance", f"{figure}=2.5%", "--tolerance", "0%")
    assert "in per cent" in cli("check", "a", "c", "--tolerance", "5", status=2)


def test_check_sees_outputs_and_clocks(cli):
    _, scores = cli.result("run", "--frames", 2, folder="a")
    cli("run", "--frames", 2, "-o", "b")
    shutil.copy("a/result.json", "alone.json")
    cli("check", "alone.json", "b")
    np.save("b/outputs/scores.npy", scores + 1)
    assert "CHANGED" in cli("check", "a/result.json", "b/result.json", status=1)
    cli("run", "--timing-only", "-o", "b")
    assert "MISSING" in cli("check", "a", "b", status=1)
    cli("run", "--frames", 2, "--set", "clock_mhz=900", "-o", "b")
    assert "latency_us" in cli("check", "a", "b", status=1)
    assert "is not a result.json" in cli("check", "a", "a/program.tcp", status=2)


def test_result_of_the_first_release_is_a_baseline(cli):
    """The file must never be written again."""
    cli("run", "--frames", 2)
    assert "NOT COMPARED" in cli("check", OLD, "out", "--tolerance", "50%")
    assert "bottleneck" in cli("diff", OLD, "out")


def test_regress(cli):
    Path("ci").mkdir()
    Path("ci/chip.yaml").write_text("tile: {mvm_cycles: 32}")
    Path("ci/suite.yaml").write_text(f"""
frames: 2
tolerance: {{default: 1%, energy: 50%}}
cases:
  - arch: [chip.yaml, small]
  - {{name: loose, arch: chip.yaml, tolerance: 20%, model: {cli.float_model}, timing_only: true}}
""")

    def outcomes():
        cases = ElementTree.parse("out/junit.xml").iter("testcase")
        return {case.get("name"): case[0].tag for case in cases}

    assert "write it with --update" in cli("regress", "ci/suite.yaml", status=1)
    assert "3 of 3 baselines are written" in cli("regress", "ci/suite.yaml", "--update")
    stored = Path("ci/baselines/example@chip.json").read_bytes()
    assert "3 of 3 cases pass" in cli("regress", "ci/suite.yaml")

    Path("ci/chip.yaml").write_text("tile: {mvm_cycles: 36}")
    # The first layer has 784 windows.
    row = f"example@chip interval_cycles {784 * 32:,} {784 * 36:,} +12.50% WORSE by more than 1%"
    assert row in " ".join(cli("regress", "ci/suite.yaml", status=1).split())
    assert outcomes() == {"example@chip": "failure", "example@small": "system-out", "loose": "system-out"}
    cli("regress", "ci/suite.yaml", "--only", "loose")

    Path("ci/chip.yaml").write_text('tile: {"<&>": 1}')
    assert "unknown key 'tile.<&>'" in cli("regress", "ci/suite.yaml", "--update", status=2)
    assert outcomes()["example@chip"] == "error"
    assert Path("ci/baselines/example@chip.json").read_bytes() == stored


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ("frames: 1", "no cases"),
        ("cases: [{}, {}]", "two cases are called 'example'"),
        ("cases: [{name: ../up}]", "names a file"),
        ("cases:\n- modle: a.onnx", "line 2: unknown key 'modle'; did you mean 'model'?"),
        ("cases:\n- set: {noc.vc: 1}", "did you mean 'noc.vcs'?"),
        ("tolerance: {speed: 1%}\ncases: [{}]", "line 1: the tolerance 'speed=1%' names no figure"),
    ],
)
def test_bad_suite(suite, cause, cli):
    Path("suite.yaml").write_text(suite)
    assert cause in cli("regress", "suite.yaml", status=2)
