"""Power, its targets and its limits; and results that another cost model made."""

import json
import shutil
from pathlib import Path

import pytest

OLD = Path(__file__).with_name("format_1_result.json")
BEST = ("--timing-only", "--set", "mapping={tiling: dense, replicate: true}", "--set", "mesh=6x6")


def messages(result):
    return " ".join(problem["message"] for problem in result["problems"] if problem["kind"] == "contradiction")


@pytest.mark.parametrize("mesh", ["6x6", "2x1"])
def test_a_rate_is_kept_with_less_power(mesh, cli):
    words = ("run", *BEST, "--set", f"mesh={mesh}", "--set", "tile.array.cell=sram")
    free = cli.result(*words)[0]
    rate = round(free["frames_per_second"] / 4)
    paced = cli.result(*words, "--set", f"mapping.frames_per_second={rate}")[0]
    assert paced["problems"] == []
    assert rate <= paced["frames_per_second"] <= 1.001 * rate
    assert paced["power_w"] < free["power_w"]
    assert "mapping.frames_per_second" in paced["bottleneck"]["name"]
    assert "the chip reaches" in messages(cli.result(*words, "--set", f"mapping.frames_per_second={8 * rate}")[0])


def test_a_cap_is_used_up(cli):
    free = cli.result("run", *BEST)[0]
    still = sum(free["energy_by_part_uj"][part] for part in ("clock", "leakage")) * free["frames_per_second"] / 1e6
    cap = (still + free["power_w"]) / 2
    capped = cli.result("run", *BEST, "--set", f"mapping.power_w={cap}")[0]
    assert 0.99 * cap <= capped["power_w"] <= cap
    # Half of the power for work buys half of the frames, or more on fewer replicas.
    assert capped["frames_per_second"] >= 0.495 * free["frames_per_second"]
    assert "while it does nothing" in messages(cli.result("run", *BEST, "--set", f"mapping.power_w={still / 2}")[0])
    both = f"mapping={{power_w: {cap}, frames_per_second: {free['frames_per_second'] * 0.9}}}"
    assert "mapping.power_w allows" in messages(cli.result("run", *BEST, "--set", both)[0])


def test_a_model_that_is_all_on_the_host_keeps_a_rate_and_a_cap_too(cli):
    words = ("run", "--timing-only", "--set", "mapping.host_operators=[Conv, Gemm, Add, Relu, MaxPool]", "--set")
    assert cli.result(*words, "mapping.frames_per_second=100")[0]["frames_per_second"] == 100
    assert "the chip reaches" in messages(cli.result(*words, "mapping.frames_per_second=1e6")[0])
    assert "while it does nothing" in messages(cli.result(*words, "mapping.power_w=0.001")[0])


def test_a_sweep_limits_power(cli):
    slow, fast = cli.rows("--vary", "tile.mvm_cycles=256,32", "--limit", "power_w<=0.6")
    assert float(slow["power_w"]) <= 0.6 < float(fast["power_w"]) < float(fast["peak_power_w"])
    assert slow["status"] == "ok"
    assert "power_w" in fast["status"]


def test_a_sweep_shows_chips_that_differ_between_models(cli):
    Path("sweep.yaml").write_text(f"""
models: [{cli.model}, {{model: {cli.float_model}, weight_bits: 2, activation_bits: 2}}]
vary: {{tile.buffer_kib: [auto, 64]}}
set: {{mesh: 4x4}}
""")
    differs = {(row["tile.buffer_kib"], row["chip_differs"] == "true") for row in cli.rows("sweep.yaml")}
    assert differs == {("auto", True), ("64", False)}


def test_adc_bits_trade_accuracy_for_energy(cli):
    chip = "tile={array.sign_pairs: true, analog.adc_range: 0.08}"
    words = ("--set", chip, "--input", cli.images, "--labels", cli.labels, "--frames", 16)
    narrow, wide = cli.rows(*words, "--vary", "tile.analog.adc_bits=2,6")
    assert all(float(narrow[figure]) < float(wide[figure]) for figure in ("accuracy", "energy_uj", "area_mm2"))


def test_check_holds_power(cli):
    result = cli.result("run", "--timing-only")[0]
    hotter = {"power_w": result["power_w"] * 1.1}
    Path("hotter.json").write_text(json.dumps(result | hotter))
    Path("faster.json").write_text(json.dumps(result | hotter | {"interval_cycles": result["interval_cycles"] // 2}))
    assert "+10.00%  WORSE" in cli("check", "out", "hotter.json", status=1)
    assert "at a better rate" in cli("check", "out", "faster.json")
    cli("check", "out", "faster.json", "--tolerance", "power=5%", status=1)


def test_check_does_not_compare_two_cost_models(cli):
    cli("run", "--timing-only", "--set", "cost_model=flat", "-o", "flat")
    cli("run", "--timing-only", "-o", "scaled")
    assert "cannot be compared" in cli("check", "flat", "scaled")


def test_regress_runs_an_old_baseline_as_flat(cli):
    Path("suite.yaml").write_text("cases: [{name: old, frames: 2}]")
    Path("baselines").mkdir()
    shutil.copy(OLD, "baselines/old.json")
    assert "it ran with cost_model: flat" in cli("regress", "suite.yaml")
    old, new = (json.loads(path.read_text()) for path in (OLD, Path("out/old/result.json")))
    assert [new["energy_uj"], new["area_mm2"]] == pytest.approx([old["energy_uj"], old["area_mm2"]])
    cli("regress", "suite.yaml", "--update")
    assert "flat" not in cli("regress", "suite.yaml")
    assert json.loads(Path("out/old/result.json").read_text())["arch"]["cost_model"] == "scaled"


@pytest.mark.parametrize("chip", ["baseline", "isaac", "hermes", "jia"])
def test_a_results_chip_is_the_same_chip_again(chip, cli):
    """Its derived costs must still follow the keys, and not pass for the user's own."""
    Path("chip.json").write_text(json.dumps(cli.result("run", "--timing-only", "--arch", chip)[0]["arch"]))
    for change in "name=again", "technology={node_nm: 22, volts: auto}":
        own, pasted = (
            cli.result("run", "--timing-only", "--arch", arch, "--set", change)[0] for arch in (chip, "chip.json")
        )
        for field in "interval_cycles", "energy_uj", "area_mm2", "unit_costs", "problems":
            assert own[field] == pasted[field]
