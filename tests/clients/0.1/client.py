"""A user's script, written against release 0.1. It is never edited.

Run it in an empty folder, with the folder of the Fashion-MNIST example as its argument.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import tilecast

EXAMPLE = Path(sys.argv[1])
FLOAT, MODEL = EXAMPLE / "model.onnx", EXAMPLE / "model.qdq.onnx"
IMAGES, LABELS = np.load(EXAMPLE / "images.npy")[:8], np.load(EXAMPLE / "labels.npy")[:8]


def scores(result):
    (array,) = result.outputs.values()
    return array


def raises(error, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except error:
        return True
    return False


def use_run(reference):
    result = tilecast.run(MODEL, "baseline", IMAGES, set={"noc.link_bits": 64}, labels=LABELS, verify=True, out="run")
    assert isinstance(result, tilecast.Result) and np.array_equal(scores(result), reference)
    assert result.verified and result["accuracy"]["total"] == 8 and result["arch"]["noc"]["link_bits"] == 64
    assert result.latency_cycles == result["latency_cycles"] > 0 and "interval_cycles" in dict(result)
    assert min(result.interval_cycles, result.latency_us, result.frames_per_second, result.tiles_used) > 0
    assert result.energy_uj > 0 and result.area_mm2 > 0 and isinstance(result.notes, list)
    assert isinstance(result.mapping, tilecast.Tables) and Path("run/result.json").exists()
    assert "latency" in repr(result) and "<html" in result.html and "iframe" in result._repr_html_()

    name = tilecast.convert(MODEL).inputs.popitem()[0]
    chip = {"mesh": "8x8", "mapping": {"tiling": "dense"}}
    in_memory = tilecast.run(onnx.load(MODEL), chip, {name: IMAGES}, cache=False, frames=3)
    assert np.array_equal(scores(in_memory), reference[:3])
    Path("chip.yaml").write_text("name: mine\n")
    timed = tilecast.run(None, Path("chip.yaml"), timing_only=True, trace=True, out="traced")
    assert timed.outputs == {} and timed["arch"]["name"] == "mine" and Path("traced/trace.vcd").exists()


def use_steps(reference):
    model = tilecast.convert(MODEL, shape=[1, *IMAGES.shape[1:]])
    assert isinstance(model, tilecast.Model) and model.name == "model.qdq.onnx" and isinstance(model.notes, list)
    assert list(model.inputs.values()) == [(np.float32, (1, *IMAGES.shape[1:]))]
    mapped = tilecast.map(model, "baseline", set={"mapping.seed": 1})
    assert isinstance(mapped, tilecast.MappedModel) and "<html" in mapped.html and "tiles" in repr(mapped)
    assert sum(layer.sum() for layer in mapped.map_list) == len(mapped.map_dict) and (0, 0, 0, 0) in mapped.map_dict
    assert set(mapped.match_dict.values()) == set(range(len(mapped.map_list))) and mapped.flows == mapped.json["flows"]
    assert np.array_equal(scores(tilecast.simulate(mapped, IMAGES, labels=LABELS)), reference)
    assert tilecast.simulate(mapped, timing_only=True, frames=2, set={"noc.vcs": 1})["arch"]["noc"]["vcs"] == 1
    mapped.save("saved")
    assert np.array_equal(scores(tilecast.simulate("saved", IMAGES * 2.0, mean=0, std=[2], out="sim")), reference)
    assert raises(tilecast.InputError, tilecast.simulate, mapped, set={"tile.crossbar.rows": 64})
    assert len(tilecast.map(MODEL, out="map").map_list) == len(mapped.map_list) and Path("map/mapping.json").exists()


def use_quantizer():
    words = ["quantize", FLOAT, "--calib", EXAMPLE / "images.npy", "-o", "q.onnx", "--config", "q.yaml"]
    subprocess.run([sys.executable, "-m", "tilecast", *words], check=True, capture_output=True)
    calibrated = scores(tilecast.infer(FLOAT, IMAGES, calib=EXAMPLE / "images.npy"))
    assert np.array_equal(scores(tilecast.run(FLOAT, None, IMAGES, quant="q.yaml")), calibrated)
    for options in (
        {"weight_bits": 6, "activation_bits": {"Conv": 7}},
        {"method": "mse", "symmetric": True},
        {"percentile": 99.9, "per_tensor": True},
        {"power_of_two": True},
        {"host": ["Gemm"]},
    ):
        result = tilecast.run(FLOAT, None, IMAGES, calib=IMAGES, verify=True, **options)
        assert not np.array_equal(scores(result), calibrated) and (scores(result).argmax(1) == LABELS).sum() >= 6
        assert bool(result["host_operators"]) == ("host" in options)
    assert raises(tilecast.InputError, tilecast.convert, FLOAT, weights="missing.safetensors")


def use_sweep():
    vary = {"noc.link_bits": [32, 64, 128]}
    points = tilecast.sweep(MODEL, vary, arch="small", set={"noc.vcs": 2}, jobs=2, out="links")
    assert isinstance(points, tilecast.Sweep) and [row["noc.link_bits"] for row in points.rows] == [32, 64, 128]
    assert len(points) == 3 and points[0]["status"] == "ok" and "<html" in points.html
    assert points.front and all(row["pareto"] for row in points.front) and Path("links/results.csv").exists()
    some = tilecast.sweep([MODEL], vary, inputs=IMAGES, labels=LABELS, samples=2, seed=1, limits={"area_mm2": 1e-3})
    assert len(some) == 2 and not some.front and some[0]["accuracy"] >= 7 / 8
    Path("sweep.yaml").write_text("vary: {noc.vcs: [1, 2]}\n")
    assert len(tilecast.sweep("sweep.yaml", scheduler=None, cache=False)) == 2


def use_errors():
    assert issubclass(tilecast.InputError, ValueError) and issubclass(tilecast.CheckError, RuntimeError)
    assert raises(tilecast.InputError, tilecast.run, "missing.onnx")
    assert raises(tilecast.InputError, tilecast.run, set={"no.such.key": 1})
    assert raises(TypeError, tilecast.run, no_such_keyword=1)


inferred = tilecast.infer(MODEL, IMAGES, arch="baseline")
assert (scores(inferred).argmax(1) == LABELS).sum() >= 7 and inferred.html is None and tilecast.__version__
use_run(scores(inferred))
use_steps(scores(inferred))
use_quantizer()
use_sweep()
use_errors()
print("all holds")
