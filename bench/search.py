#!/usr/bin/env python3
"""`search` beside random sampling, on a space of a million chips.

Random sampling is `sweep --samples`. It gets as many simulations as the search, and then as many as fit in the
search's CPU time. Each figure is a share of the best chip that any of them, or a search with four times the budget,
has found.
"""

import argparse
import csv
import math
import os
import resource
import subprocess
import tempfile
from pathlib import Path

SPACE = {
    "mesh": "2x2,3x2,3x3,4x3,4x4,5x4,5x5,6x5,6x6,7x7",
    "tile.crossbar.rows": "160,320,480,640,1280",
    "tile.crossbar.cols": "32,64,96,128,256",
    "tile.array.adcs": "1,2,3,4,6,8,12,16,32,64",
    "tile.vector_lanes": "4..64x2",
    "tile.buffer_kib": "16..128x2",
    "noc.link_bits": "16..256x2",
    "clock_mhz": "250,500,750,1000",
}
CHIP = ["tile.array.cell=sram", "mapping={tiling: dense, replicate: true, routing: balanced}"]


def explore(words: list[str]) -> tuple[float, float]:
    """The geometric mean of the best chip's frames a second, or 0 if none is within the limits; and CPU seconds."""
    program = os.environ.get("TILECAST", "build/tilecast")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [program, *words, "--no-cache", "-o", folder], capture_output=True, text=True, check=False
        )
        if done.returncode > 1:
            raise SystemExit(done.stderr)
        with Path(folder, "results.csv").open(newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["joint_pareto"] == "true"]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    rates: dict[tuple[str, ...], list[float]] = {}
    for row in rows:
        rates.setdefault(tuple(row[key] for key in SPACE), []).append(float(row["frames_per_second"]))
    best = max((math.prod(own) ** (1 / len(own)) for own in rates.values()), default=0)
    return best, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="without any, the built-in example")
    parser.add_argument("--area", default=12, type=float, help="the limit in mm2")
    parser.add_argument("--power", default=2, type=float, help="the limit in W")
    parser.add_argument("--budget", default=30, type=int)
    parser.add_argument("--seeds", default=3, type=int)
    parser.add_argument("--jobs", default="1")
    asked = parser.parse_args()
    common = [*asked.models, "--frames", "1", "--jobs", asked.jobs]
    common += [word for setting in CHIP for word in ("--set", setting)]
    common += [word for key, values in SPACE.items() for word in ("--vary", f"{key}={values}")]
    common += ["--limit", f"area_mm2<={asked.area}", "--limit", f"power_w<={asked.power}"]

    lines = []
    for seed in map(str, range(asked.seeds)):
        found, seconds = explore(["search", *common, "--seed", seed, "--budget", str(asked.budget)])
        few, few_seconds = explore(["sweep", *common, "--seed", seed, "--samples", str(asked.budget)])
        count = max(1, round(asked.budget * seconds / few_seconds))
        many, _ = explore(["sweep", *common, "--seed", seed, "--samples", str(count)])
        lines.append((seed, found, few, many, count))
    longer, _ = explore(["search", *common, "--seed", str(asked.seeds), "--budget", str(4 * asked.budget)])
    best = max(longer, *(rate for line in lines for rate in line[1:4]))
    if best == 0:
        raise SystemExit("no chip was found within the limits; raise --area or --power")
    print(f"the best chip known gives {best:,.0f} frames/s")
    print(f"| seed | search of {asked.budget} | {asked.budget} at random | at random, in the search's time |")
    print("|---|---|---|---|")
    for seed, found, few, many, count in lines:
        print(f"| {seed} | {found / best:.0%} | {few / best:.0%} | {many / best:.0%}, from {count} |")


if __name__ == "__main__":
    main()
