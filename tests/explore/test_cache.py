import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper


def entries():
    return sorted(Path("cache/tilecast").glob("*"))


def files(folder):
    """All that a run wrote, but for what says how long it took."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes().partition(b'"runtime"')[0] for path in paths}


def cached(cli, *words):
    return cli.result("run", "--frames", 2, *words)[0]["runtime"]["cached"]


@pytest.mark.parametrize(
    "chip", ["mesh=auto", "mesh=2x2", "mapping={tiling: dense, replicate: true, host_operators: [Add]}"]
)
def test_hit_and_damage_give_the_bytes_of_a_miss(chip, cli):
    words = [cli.float_model, "--calib", cli.images, "--input", cli.images, "--activation-bits", 6, "--set", chip]
    assert cached(cli, *words) == []
    missed = files("out")
    assert cached(cli, *words) == ["compare", "convert", "map"]
    assert files("out") == missed
    whole = [path.read_bytes() for path in entries()]
    for spoil in (lambda data: data[:-1] + bytes([data[-1] ^ 1])), (lambda data: data[:10]), (lambda data: whole[0]):
        for path in entries()[1:]:
            path.write_bytes(spoil(path.read_bytes()))
        assert "map" not in cached(cli, *words)
        assert files("out") == missed
        assert [path.read_bytes() for path in entries()] == whole


def test_each_step_is_kept_until_what_it_reads_changes(cli):
    shutil.copy(cli.float_model, "model.onnx")
    np.save("frames.npy", np.load(cli.images)[:2])
    words = ["model.onnx", "--calib", "frames.npy"]
    cached(cli, *words)
    np.save("others.npy", np.load(cli.images)[4:6])
    assert cached(cli, *words, "--input", "others.npy", "--set", "tile.requant=fixed") == ["convert", "map"]
    assert cached(cli, *words, "--set", "noc.router_cycles=2") == ["compare", "convert", "place"]
    assert cached(cli, *words, "--set", "mapping.seed=1") == ["compare", "convert"]
    assert "convert" not in cached(cli, *words, "--set", "mapping.host_operators=[Gemm]")
    assert cached(cli, *words, "--symmetric") == ["place"]
    np.save("frames.npy", np.load(cli.images)[2:4])
    assert cached(cli, *words) == ["place"]
    model = onnx.load("model.onnx")
    first = model.graph.initializer[0]
    first.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(first), first.name))
    onnx.save(model, "model.onnx")
    assert cached(cli, *words) == ["place"]


def test_input_that_decides_a_shape_is_part_of_the_key(cli):
    info = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Reshape", ["x", "s"], ["y"])],
        "g",
        [info("x", 1, [6]), info("s", 7, [2])],
        [info("y", 1, None)],
    )
    onnx.save(onnx.helper.make_model(graph), "model.onnx")
    np.save("x.npy", np.zeros(6))
    for shape in (2, 3), (3, 2), (2, 3):
        np.save("s.npy", shape)
        result, y = cli.result("infer", "model.onnx", "--input", "x.npy", "--input", "s.npy")
        assert y.shape == shape
    assert result["runtime"]["cached"] == ["convert"]


def test_limit_no_cache_and_a_folder_that_cannot_be_made(cli, monkeypatch):
    cached(cli, "--no-cache")
    assert not Path("cache").exists()
    monkeypatch.setenv("TILECAST_CACHE_MIB", "1")
    for bits in 16, 32, 64, 128, 256:
        assert ("convert" in cached(cli, "--set", f"noc.link_bits={bits}")) == (bits > 16)
    assert 2**19 < sum(path.stat().st_size for path in entries()) <= 2**20
    assert "map" not in cached(cli, "--set", "noc.link_bits=16")
    assert "holds 0.0 MiB" in cli("cache", "--clear")
    assert entries() == []
    monkeypatch.setenv("XDG_CACHE_HOME", str(cli.model))
    assert cached(cli) == []


def test_parallel_writers(cli, monkeypatch):
    monkeypatch.setenv("TILECAST_CACHE_MIB", "0.4")
    for process in [cli.start("run", "--frames", 2, "-o", f"out{i}") for i in range(8)]:
        assert "results are in" in process.communicate()[0]
    assert len({Path(f"out{i}/program.tcp").read_bytes() for i in range(8)}) == 1
    assert not any(path.name.startswith("part") for path in entries())
