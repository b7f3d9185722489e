#!/usr/bin/env python3
"""Times a sweep of 100 points beside onnxruntime, and with one job beside two.

    sweep.py [--tilecast FILE] MODEL.onnx

MODEL is an int8 network with one image input. Each sweep starts with an empty cache. Needs numpy, onnx and onnxruntime.
"""

import argparse
import csv
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from ratios import machine, onnxruntime_seconds

GRID = ["noc.link_bits=64,128,256,512", "tile.mvm_cycles=8..128x2", "tile.vector_lanes=16..256x2"]
POINTS = 100


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sweep(program: Path, model: Path, jobs: int) -> tuple[float, float]:
    """Wall-clock and CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        words = [str(program), "sweep", str(model), "--jobs", str(jobs), "-o", folder]
        words += [word for axis in GRID for word in ("--vary", axis)]
        start, used = time.perf_counter(), children_seconds()
        subprocess.run(words, check=True, capture_output=True, env=os.environ | {"XDG_CACHE_HOME": folder})
        seconds = time.perf_counter() - start, children_seconds() - used
        with Path(folder, "results.csv").open() as file:
            if [row["status"] for row in csv.DictReader(file)] != ["ok"] * POINTS:
                raise SystemExit("not every point ran")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    arguments = parser.parse_args()
    print(machine())
    peer = onnxruntime_seconds(arguments.model)
    (one, cpu), (two, _) = (sweep(arguments.tilecast, arguments.model, jobs) for jobs in (1, 2))
    point = cpu / POINTS
    print(f"a point costs {point / peer:.1f} x onnxruntime's frame ({point * 1e3:.0f} ms against {peer * 1e3:.1f})")
    print(f"two jobs are {one / two:.2f} x as fast as one ({two:.1f} s against {one:.1f})")


if __name__ == "__main__":
    main()
