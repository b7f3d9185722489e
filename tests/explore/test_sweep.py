import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

AIMS = {"latency_us": 1, "frames_per_second": -1, "energy_uj": 1, "area_mm2": 1}


def journal(folder="out"):
    path = Path(folder, "points.journal")
    return path.read_text().splitlines() if path.exists() else []


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def slow_sweep(cli):
    return [cli.model, "--input", cli.images, "--labels", cli.labels, "--vary", "tile.mvm_cycles=1..12"]


def workers_of(process):
    return list(map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()))


def test_each_row_is_what_its_command_gives(cli):
    words = [cli.float_model, "--calib", cli.images, "--input", cli.images, "--labels", cli.labels, "--frames", 3]
    vary = [
        "weight_bits=3,8",
        "mesh=2x2,auto",
        "mapping={tiling: dense, replicate: true},{placement: snake}",
        "noc.vcs=0,2",
    ]
    rows = cli.rows(*words, *(word for axis in vary for word in ("--vary", axis)), "--jobs", 2)
    assert [row["noc.vcs"] for row in rows] == ["0", "2"] * 8
    assert all("noc.vcs is '0'" in row["status"] and not row["latency_cycles"] for row in rows[::2])
    for row in rows[1::2]:
        result, _ = cli.result(*shlex.split(row["command"])[1:], "--no-cache", folder="one")
        assert row["status"] == "ok"
        for name in "latency_cycles", "interval_cycles", "total_cycles", "flit_hops", "tiles_used", *AIMS:
            assert float(row[name]) == result[name]
        assert row["output_sha256"] == result["output_sha256"]["scores"]
        assert float(row["accuracy"]) == result["accuracy"]["right"] / 3


def test_what_a_worker_remembers_changes_no_row(cli):
    vary = [
        "mapping.tiling=blocks,dense",
        "mapping.replicate=false,true",
        "tile.crossbar.rows=200,1280",
        "noc.link_bits=16,256",
    ]
    rows = cli.rows("--set", "mesh=5x5", *(word for axis in vary for word in ("--vary", axis)), "--jobs", 1)
    for row in rows:
        result, _ = cli.result(*shlex.split(row["command"])[1:], "--no-cache", folder="one")
        assert (int(row["latency_cycles"]), float(row["energy_uj"])) == (result["latency_cycles"], result["energy_uj"])


def test_file_with_ranges_samples_models_and_limits(cli):
    Path("space").mkdir()
    Path("space/=a.onnx").write_bytes(cli.model.read_bytes())
    Path("space/chip.yaml").write_text("clock_mhz: 500")
    Path("space/sweep.yaml").write_text(f"""
models: ["=a.onnx", {{model: {cli.float_model}, weight_bits: 4}}, missing.onnx]
arch: chip.yaml
vary:
  noc.link_bits: {{from: 16, to: 300, times: 2}}
  tile.mvm_cycles: {{from: 4, to: 32, step: 4}}
  host.ports: [[west 0], [west 0, east 1]]
samples: 12
limits: {{area_mm2: 40, frames_per_second: {{min: 20000}}}}
""")
    rows = cli.rows("space/sweep.yaml")
    points = [(row["noc.link_bits"], row["tile.mvm_cycles"], row["host.ports"]) for row in rows]
    assert len(set(points)) == 12 and points == points[:12] * 3
    assert {bits for bits, *_ in points} <= {"16", "32", "64", "128", "256"}
    assert rows[0]["model"] == "'=a.onnx"
    assert all("no such file" in row["status"] for row in rows[24:])
    for group in rows[:12], rows[12:24]:
        assert all(float(row["latency_us"]) == int(row["latency_cycles"]) / 500 for row in group)
        within = [row for row in group if float(row["area_mm2"]) <= 40 and float(row["frames_per_second"]) >= 20000]
        assert [row for row in group if row["status"] == "ok"] == within
        assert 0 < len(within) < 12
        aims = [[sign * float(row[name]) for name, sign in AIMS.items()] for row in within]
        beaten = [any(b != a and all(map(float.__le__, b, a)) for b in aims) for a in aims]
        assert [row["pareto"] == "false" for row in within] == beaten
    assert cli.rows("space/sweep.yaml", folder="again") == rows
    assert cli.rows("space/sweep.yaml", "--seed", 1) != rows


def test_killed_sweep_resumes(cli):
    with cli.start("sweep", *slow_sweep(cli), "--jobs", 2) as process:
        wait_until(lambda: len(journal()) >= 3)
        assert "another sweep is running" in cli("sweep", "--vary", "noc.vcs=1", status=2)
        process.kill()
    finished = journal()
    assert len(finished) < 12
    Path("out/points.journal").write_text("\n".join([*finished, finished[0][:99]]))
    assert f"{len(finished)} points were done already" in cli("sweep", *slow_sweep(cli))
    assert len(journal()) == 13
    assert cli.rows(*slow_sweep(cli)) == cli.rows(*slow_sweep(cli), folder="whole")
    assert "done already" not in cli("sweep", *slow_sweep(cli)[:-1], "tile.mvm_cycles=1", "--frames", 2)
    assert sorted(os.listdir("out")) == ["points.journal", "report.html", "results.csv"]


def test_crashed_point_is_a_row_and_is_tried_again(cli):
    with cli.start("sweep", *slow_sweep(cli), "--jobs", 2) as process:
        wait_until(lambda: len(journal()) >= 1)
        os.kill(workers_of(process)[0], signal.SIGKILL)
        assert "1 not ok: its process ended by signal 9" in process.communicate()[0]
    assert "11 points were done already" in cli("sweep", *slow_sweep(cli))


@pytest.mark.parametrize("command", [["run", "--frames", 10**4], ["sweep", "--vary", "tile.mvm_cycles=1..999"]])
def test_ctrl_c_leaves_no_part_of_a_file(command, cli):
    with cli.start(*command) as process:
        wait_until(lambda: list(Path("out").rglob(".*")))
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    assert not list(Path("out").rglob(".*"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--vary", "noc.link_bit=1"], "did you mean 'noc.link_bits'"),
        (["--vary", "noc.vcs"], "write KEY=A,B"),
        (["--vary", "noc.vcs=1,,2"], "is missing"),
        (["--vary", "noc.vcs=4..1"], "must rise"),
        (["--vary", "noc.vcs=1..4x"], "not a range"),
        (["--vary", "noc.vcs=1", "--vary", "noc.vcs=2"], "varied twice"),
        (["--vary", "noc.vcs=0,99"], "no point can run"),
        (["--vary", "noc.vc_depth=1", "-o", "other"], "no point ran"),
        (["--vary", "mapping.seed=1..999", "--vary", "noc.vc_depth=2..999"], "--samples"),
        (["--limit", "area<=3"], "no figure is called 'area'"),
        (["--set", "noc.vcs=0"], "noc.vcs is '0'"),
        (["missing.onnx"], "no such file"),
        (["bad.yaml"], "bad.yaml: line 2: unknown key 'vari'"),
    ],
)
def test_refusal(words, cause, cli):
    Path("bad.yaml").write_text("samples: 2\nvari: {}")
    assert cause in cli("sweep", *words, status=2)
    assert not Path("out").exists()


def test_dask_survives_a_killed_worker(cli, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setenv("TILECAST_PYTHON", sys.executable)
    Path("images.npy").write_bytes(cli.images.read_bytes())
    # A relative path means nothing in a worker's folder.
    words = [cli.model, "--input", "images.npy", *slow_sweep(cli)[3:], "--vary", "noc.vc_depth=1,4", "--verify"]
    search = ["--frames", 1, "--vary", "tile.mvm_cycles=16,32,64", "--budget", 1]
    started = []

    def dask(name, *more):
        Path(name).mkdir()
        command = [
            sys.executable,
            "-m",
            "dask",
            *more,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        environment = os.environ | {"XDG_CACHE_HOME": os.path.abspath(name), "TMPDIR": os.path.abspath(name)}
        started.append(subprocess.Popen(command, cwd=name, env=environment, stderr=subprocess.DEVNULL))

    try:
        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", "address.json")
        wait_until(
            lambda: Path("scheduler/address.json").exists() and Path("scheduler/address.json").read_text().endswith("}")
        )
        address = json.loads(Path("scheduler/address.json").read_text())["address"]
        for name in "first", "second":
            dask(name, "worker", address, "--nthreads", "1", "--no-nanny")
        with cli.start("sweep", *words, "--scheduler", address) as process:
            started.append(process)
            wait_until(
                lambda: len(journal()) >= 12 and all(Path(name, "tilecast").exists() for name in ("first", "second"))
            )
            started[1].kill()
            assert len(journal()) < 24
            assert "12 of 24 points are ok" in process.communicate(timeout=100)[0]
        cli("search", *search, "--scheduler", address, "-o", "searched")
    finally:
        for process in started:
            process.kill()
            process.wait()
    cli("search", *search, "-o", "here")
    assert Path("searched/results.csv").read_text() == Path("here/results.csv").read_text()
    cli.rows(*words, folder="local")
    assert Path("out/results.csv").read_text() == Path("local/results.csv").read_text()
    monkeypatch.setenv("TILECAST_PYTHON", "no-such-python")
    assert "cannot run no-such-python" in cli("sweep", "--scheduler", address, status=2)
