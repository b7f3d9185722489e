#!/usr/bin/env python3
"""Times whole runs of trained transformers, and one more token of a language model.

    sequences.py [--tilecast FILE] [--decoder MODEL.onnx] [ENCODER.onnx ...]

Models are optimum's float exports. Each run calibrates, maps and simulates with values, from an empty cache.
Needs numpy and onnxruntime.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

# The mapper's trials are left out: their time changes with the cache's size, and would hide that of a token.
CHIP = ["--set", "mapping.effort=quick"]
CHIP += ["--set", "mapping.tiling=dense", "--set", "tile_types.engine={count: 12, compute: none, matrix_macs: 1024}"]
SENTENCE = 64
PROMPT, FEW, MANY = 8, 8, 152


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def tokens(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1000, 20000, (1, count))


def cost_of(program: Path, words: list[str], tensors: dict[str, np.ndarray]) -> Cost:
    """Each of `tensors` is saved as NAME.npy, which `words` may name."""
    with tempfile.TemporaryDirectory() as folder:
        for name, tensor in tensors.items():
            np.save(Path(folder, name), tensor)
        command = [str(program.resolve()), *words, *CHIP, "--no-cache", "-o", "out"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"failed: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def peer_seconds(model: Path, length: int) -> float:
    """onnxruntime's best of eight in float, on one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    ids = tokens(length)
    usual = {"input_ids": ids, "attention_mask": ids * 0 + 1, "position_ids": np.arange(length)[None]}
    usual |= {"token_type_ids": ids * 0, "pixel_values": picture()}
    feeds = {
        port.name: usual[port.name]
        if port.name in usual
        else np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
        for port in session.get_inputs()
    }
    times = []
    for _ in range(8):
        start = time.process_time()
        session.run(None, feeds)
        times.append(time.process_time() - start)
    return min(times)


def picture() -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, (1, 3, 224, 224)).astype(np.float32)


def memory_text(model: Path, cost: Cost) -> str:
    size = sum(file.stat().st_size for file in model.parent.glob(model.name + "*"))
    return f"{cost.peak_bytes / 2**20:,.0f} MiB, {cost.peak_bytes / size:.2f} x the file"


def run_encoder(program: Path, model: Path, peer: float) -> None:
    is_vision = b"pixel_values" in model.read_bytes()
    name, tensor = ("pixel_values", picture()) if is_vision else ("input_ids", tokens(SENTENCE))
    cost = cost_of(program, ["run", str(model), "--input", f"{name}=x.npy", "--calib", f"{name}=x.npy"], {"x": tensor})
    print(f"{model}: {cost.seconds:.1f} s, {cost.seconds / peer:.0f} x onnxruntime; {memory_text(model, cost)}")


def run_decoder(program: Path, model: Path, peer: float) -> None:
    words = ["generate", str(model), "--tokens", "prompt.npy", "--calib", "input_ids=text.npy", "--new"]
    tensors = {"prompt": tokens(PROMPT), "text": tokens(SENTENCE)}
    few, many = (cost_of(program, [*words, str(new)], tensors) for new in (FEW, MANY))
    token = (many.seconds - few.seconds) / (MANY - FEW)
    print(f"{model}, {PROMPT + FEW} tokens: {few.seconds:.1f} s; {memory_text(model, few)}")
    print(f"  one more token: {token * 1e3:.0f} ms, {token / peer:.1f} x onnxruntime")
    print(
        f"  {PROMPT + MANY} tokens: {many.seconds / few.seconds:.2f} x the time, "
        f"{many.peak_bytes / few.peak_bytes:.2f} x the memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("encoders", type=Path, nargs="*")
    parser.add_argument("--decoder", type=Path)
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    arguments = parser.parse_args()
    for model in arguments.encoders:
        run_encoder(arguments.tilecast, model.resolve(), peer_seconds(model, SENTENCE))
    if arguments.decoder:
        run_decoder(arguments.tilecast, arguments.decoder.resolve(), peer_seconds(arguments.decoder, 1))


if __name__ == "__main__":
    main()
