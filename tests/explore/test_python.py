"""The module, as `pip install .` installs it."""

import html
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

tilecast = pytest.importorskip("tilecast", reason="the module is not installed: pip install .")


def test_steps_equal_the_command(cli):
    images = np.load(cli.images)[:3]
    np.save("x.npy", images)
    wanted, scores = cli.result("run", cli.model, "--input", "x.npy", "--set", "mesh=5x3", "--set", "noc.vcs=2")
    model = tilecast.convert(onnx.load(cli.model))
    assert model.inputs == {"image": (np.float32, (1, 1, 28, 28))}
    mapped = tilecast.map(model, {"mesh": {"width": np.int64(5), "height": 3}}, set={"noc.vcs": 2})
    mapped.save("saved")
    for result in (
        tilecast.simulate(mapped, images),
        tilecast.simulate("saved", {"image": "x.npy"}),
        tilecast.run(cli.model, {"mesh": "5x3", "noc": {"vcs": 2}}, images, verify=True, out="kept"),
    ):
        assert (result.total_cycles, result["energy_uj"]) == (wanted["total_cycles"], wanted["energy_uj"])
        np.testing.assert_array_equal(result.outputs["scores"], scores)
        assert result.mapping.map_dict == mapped.map_dict
    np.testing.assert_array_equal(tilecast.infer(cli.model, images).outputs["scores"], scores)
    assert json.loads(Path("kept/result.json").read_text())["verified"]

    # The classifier's 3,136 rows take three tiles.
    np.testing.assert_array_equal(mapped.map_list[-1], [[3]])
    assert mapped.map_dict[mapped.match_dict["/classifier/Gemm"], 0, 0, 2]["xbar_ocfg"] == [0, 10]
    assert html.escape(result.html) in result._repr_html_()
    assert "latency" in repr(result)
    assert tilecast.map(model, set={"mapping.host_operators": ["Gemm"]}).json["host_operators"]


def test_options_and_errors(cli):
    images, labels = np.load(cli.images), np.load(cli.labels)
    result = tilecast.run(cli.float_model, inputs=images, labels=labels, calib=images, weight_bits={"Gemm": 4})
    assert result.accuracy["right"] > 40
    assert result.mapping.map_dict[8, 0, 0, 0]["tqc"]["weight_bits"] == 4
    for call, error, cause in [
        (lambda: tilecast.run("missing.onnx"), tilecast.InputError, "no such file"),
        (lambda: tilecast.run(arch={"noc": {"link_bit": 1}}), tilecast.InputError, "noc.link_bits"),
        (lambda: tilecast.run(inputs=np.zeros(3)), ValueError, "has shape 3"),
        (lambda: tilecast.simulate(tilecast.map(), set={"mesh": "9x9"}), tilecast.InputError, "decides the mapping"),
        (lambda: tilecast.run(set={"tile.sum_bits": 8}, frames=1, verify=True), tilecast.CheckError, "disagrees"),
        (lambda: tilecast.run(frame=1), TypeError, "frame"),
        (lambda: tilecast.convert(3), TypeError, "ModelProto"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_sweep(cli):
    vary = {"noc.link_bits": np.array([32, 128]), "noc.vcs": range(2)}
    between = tilecast.run(set={"noc.link_bits": 64, "noc.vcs": 1}, timing_only=True).area_mm2
    rows = tilecast.sweep(onnx.load(cli.model), vary, limits={"area_mm2": between}, jobs=2, out="swept")
    assert [row["status"] == "ok" for row in rows] == [False, True, False, False]
    assert rows.front == [rows[1]]
    assert rows[3]["latency_cycles"] == tilecast.run(set={"noc.vcs": 1}, timing_only=True).latency_cycles
    assert "done already" in tilecast.sweep(onnx.load(cli.model), vary, out="swept").summary
    Path("space.yaml").write_text("vary: {noc.vcs: [1, 2, 3]}")
    assert len(tilecast.sweep("space.yaml")) == 3


def test_search_and_advice(cli):
    found = tilecast.search(None, {"tile.mvm_cycles": [16, 32, 64]}, limits={"area_mm2": 60}, budget=2, frames=1)
    assert len(found) == 2 and [row["tile.mvm_cycles"] for row in found.best] == [32]
    assert found.effects[0]["key"] == "tile.mvm_cycles"
    Path("best.yaml").write_text(found.best_yaml)
    result = tilecast.run(arch="best.yaml", timing_only=True, frames=1, advise=True)
    assert result.area_mm2 == found.best[0]["area_mm2"]
    advised = tilecast.run(arch="best.yaml", timing_only=True, frames=1, set=result.advice[0]["set"])
    assert advised.interval_cycles == result.advice[0]["interval_cycles"]


def test_optuna_drives_the_module(cli):
    pytest.importorskip("optuna")
    example = Path(__file__).parents[2] / "examples/optuna_search.py"
    done = subprocess.run([sys.executable, example, "--trials", "6"], capture_output=True, text=True, check=False)
    assert "frames/s with {'mesh'" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "work",
    [
        lambda: tilecast.run(frames=10**4),
        lambda: tilecast.run(frames=10**5, timing_only=True),
        lambda: tilecast.infer(frames=10**5),
        lambda: tilecast.sweep(vary={"tile.mvm_cycles": range(1, 5000)}),
    ],
)
def test_ctrl_c(work, cli):
    threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert tilecast.run(frames=1).latency_cycles > 0


def test_hundreds_of_runs_leak_nothing(cli):
    def in_use():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20, len(os.listdir("/proc/self/fd"))

    mapped = tilecast.map()
    for count in range(220):
        tilecast.simulate(mapped) if count % 10 else tilecast.run(frames=1)
        if count == 20:
            mib, files = in_use()
    assert in_use()[0] < mib + 8
    assert in_use()[1] == files
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: tilecast.simulate(mapped).latency_cycles, range(8)))) == 1


@pytest.mark.parametrize("command", [[Path(sys.executable).with_name("tilecast")], [sys.executable, "-m", "tilecast"]])
def test_command_is_installed(command, cli):
    assert subprocess.check_output([*command, "--version"], text=True).split() == ["tilecast", tilecast.__version__]
    assert "of 48 right" in subprocess.check_output([*command, "run"], text=True)


@pytest.mark.parametrize(
    ("command", "typed"),
    [("quantize", "ModelOptions"), ("sim", "FrameOptions"), ("run", "RunOptions"), ("sweep", "SweepOptions")],
)
def test_annotations_list_the_options_of_the_table(command, typed):
    keywords = {keyword for keyword, _, _ in tilecast._core.options(command)} - {"arch", "set", "input"}
    assert keywords == getattr(tilecast._request, typed).__annotations__.keys()


def test_generate_takes_and_gives_text(cli):
    tokenizers = pytest.importorskip("tokenizers")
    np.load(Path(__file__).parents[1] / "peer/exported/models.npz")["llama"].tofile("model.onnx")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(48)}, "w0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    chip = {"tile.matrix_macs": 64, "mapping.effort": "basic"}
    with pytest.raises(tilecast.InputError, match=r"tokenizer\.json"):
        tilecast.generate("model.onnx", "w5", 1)
    words.save("tokenizer.json")
    every = " ".join(words.get_vocab())
    written = tilecast.generate("model.onnx", "w5 w9 w2", 3, set=chip, calib_text=every, context=[9], verify=True)
    # onnxruntime's for the float model.
    assert (written.tokens, written.text) == ([31, 39, 39], "w31 w39 w39")
    timed = tilecast.generate("model.onnx", [5, 9, 2], 3, set=chip, context=9, timing_only=True)
    assert timed.generation == written.generation | {"tokens": []}
    assert timed.text is None
