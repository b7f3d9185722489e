import csv
import json
import math
import shlex
from pathlib import Path

import pytest

SPACE = ["--vary", "tile.mvm_cycles=16..128x2", "--vary", "noc.link_bits=16,64", "--vary", "noc.vcs=0,2"]


def rows_of(name="results.csv", folder="out"):
    with Path(folder, name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def two_models(cli):
    """The example, and its first layers alone, which need a smaller chip."""
    Path("two.yaml").write_text(
        f"models: [{cli.model}, {{model: {cli.float_model}, to: /block1/Relu_output_0}}]\nframes: 1"
    )
    return "two.yaml"


def test_one_chip_serves_all_models_and_best_yaml_is_that_chip(cli, two_models):
    cli("search", two_models, *SPACE, "--limit", "area_mm2<=40", "--budget", 4, "--model-weights", "3,1")
    rows = rows_of()
    assert len(rows) == 8 and {row["noc.vcs"] for row in rows} == {"2"}
    chips = list(zip(rows[::2], rows[1::2], strict=True))
    for first, second in chips:
        assert (first["chip"], first["area_mm2"]) == (second["chip"], second["area_mm2"])
        rates = [float(row["frames_per_second"]) for row in (first, second)]
        assert float(first["objective"]) == pytest.approx(rates[0] ** 0.75 * rates[1] ** 0.25)
    best = [row for row in rows if row["best"] == "true"]
    assert float(best[0]["objective"]) == max(float(row["objective"]) for row in rows if row["status"] == "ok")
    assert rows_of("front.csv")[:2] == best
    chip = Path("out/best.yaml").read_text()
    Path("chip.yaml").write_text(chip)
    result, _ = cli.result("run", "--timing-only", "--arch", "chip.yaml", folder="one")
    again, _ = cli.result(*shlex.split(best[0]["command"])[1:], folder="one")
    for figure in "interval_cycles", "latency_cycles", "energy_uj", "area_mm2":
        assert float(best[0][figure]) == result[figure] == again[figure]
    alone, _ = cli.result("run", "--timing-only", "--frames", 1, folder="one")
    assert result["arch"]["mesh"] == alone["arch"]["mesh"]
    effects = {row["key"]: float(row["effect_on_frames_per_second"]) for row in rows_of("keys.csv")}
    assert effects["tile.mvm_cycles"] > 0.5 and math.isclose(sum(effects.values()), 1, abs_tol=0.01)


def test_it_finds_what_the_sweep_does_whatever_the_jobs_and_goes_on_from_its_journal(cli):
    words = [*SPACE, "--frames", 1, "--limit", "frames_per_second>=15000", "--set", "tile.buffer_kib=32"]
    least = min(float(row["area_mm2"]) for row in cli.rows(*words, folder="all") if row["status"] == "ok")
    words += ["--objective", "area_mm2", "--budget", 3]
    assert "8 of the screened chips were left out" in cli("search", *words, "--jobs", 1)
    assert float(rows_of("front.csv")[0]["area_mm2"]) == least
    cli("search", *words, "--jobs", 3, "-o", "parallel")
    journal = Path("out/points.journal")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    assert "2 points were simulated already" in cli("search", *words)
    assert rows_of() == rows_of(folder="parallel")


def test_best_yaml_has_tile_types_memories_and_costs(cli):
    chip = {
        "name": 'a "b": #c',
        "mesh": "2x2",
        "tile": {"weight_banks": 2, "array": {"cell": "sram", "adcs": 64}},
        "tile_types": {"engine": {"count": 1, "compute": "none", "matrix_macs": 512}},
        "memories": {"dram": {"kind": "lpddr4", "ports": ["west 1"]}},
        "mapping": {"batch": 1, "tile_type": {"Gemm": "engine"}},
        "energy": {"adc_pj": {"times": 2, "source": "ours"}, "lane_pj": 0.3},
    }
    Path("chip.json").write_text(json.dumps(chip))
    cli("search", "--arch", "chip.json", "--frames", 1, "--vary", "memories.dram.gb_per_s=1,8", "--budget", 1)
    own, _ = cli.result(*shlex.split(rows_of()[0]["command"])[1:], folder="own")
    copy, _ = cli.result("run", "--timing-only", "--frames", 1, "--arch", "out/best.yaml", folder="copy")
    assert own["arch"]["memories"]["dram"]["gb_per_s"] == 8
    assert own | {"runtime": None} == copy | {"runtime": None}


def test_a_chip_with_a_problem_or_a_free_host_is_not_recommended_in_silence(cli):
    words = ["--frames", 1, "--set", "mapping.host_operators=[Gemm]", "--vary", "host.ops_per_cycle=1,free"]
    said = cli("search", *words, "--vary", "tile.mvm_cycles=1,32")
    assert "is the best, but its host takes no time" in said and "unbuildable" in said
    assert {row["tile.mvm_cycles"] for row in rows_of()} == {"32"}
    assert "=free is on the front, but its host takes no time" in cli("sweep", *words)


def test_without_a_chip_within_the_limits_there_is_no_best(cli):
    words = ["search", "--frames", 1, "--vary", "noc.vcs=1,2"]
    cli(*words)
    assert "no best.yaml" in cli(*words, "--limit", "area_mm2<=0.1", status=1)
    assert not Path("out/best.yaml").exists() and len(rows_of()) == 2


def test_a_sweep_of_several_models_has_a_joint_front(cli, two_models):
    vary = ["--vary", "tile.mvm_cycles=16,64", "--vary", "tile.buffer_kib=32,64", "--vary", "mesh=4x4,auto"]
    rows = cli.rows(two_models, *vary)
    assert [row["joint_pareto"] for row in rows[:8]] == [row["joint_pareto"] for row in rows[8:]]
    aims = {"latency_us": 1, "frames_per_second": -1, "energy_uj": 1, "area_mm2": 1}
    means = {
        index: [sign * float(rows[index][name]) * float(rows[index + 8][name]) for name, sign in aims.items()]
        for index in range(0, 8, 2)
    }
    front = [
        i for i, own in means.items() if not any(b != own and all(map(float.__le__, b, own)) for b in means.values())
    ]
    assert [index for index in range(8) if rows[index]["joint_pareto"] == "true"] == front and len(front) < 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "nothing to choose from"),
        (["--vary", "noc.vcs=0,99"], "none of the 2 chips that were screened can run"),
        ([*SPACE, "--objective", "speed"], "no figure is called 'speed'"),
        ([*SPACE, "--objective", "accuracy"], "needs --input and --labels"),
        ([*SPACE, "--budget", 0], "from 1 to 10000"),
        ([*SPACE, "--model-weights", "1,2"], "for each of the 1 models"),
        ([*SPACE, "own.yaml"], "one chip for all models"),
        ([*SPACE, "samples.yaml"], "unknown key 'samples'"),
    ],
)
def test_refusal(words, cause, cli):
    Path("own.yaml").write_text("models: [{arch: small}, {arch: large}]")
    Path("samples.yaml").write_text("samples: 3")
    assert cause in cli("search", *words, status=2)
    assert not Path("out").exists()
