#!/usr/bin/env python3
"""Prints a table of the intervals that each mapping.effort gives over several seeds, and of what a run then costs.

    efforts.py [--tilecast FILE] [--seeds N] [--efforts LIST] [--set KEY=VALUE ...] MODEL.onnx:MESH ...

The mapper has its best keys. Needs only Python.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

BEST = "mapping={tiling: dense, replicate: true, routing: balanced}"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def interval_of(program: Path, model: str, settings: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), "run", model, "--timing-only", "--no-cache", "-o", folder]
        subprocess.run([*command, *(w for s in settings for w in ("--set", s))], capture_output=True, check=True)
        return int(json.loads(Path(folder, "result.json").read_text())["interval_cycles"])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--efforts", default="basic,quick,normal")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    efforts = arguments.efforts.split(",")
    print("| |", " | ".join(f"`{effort}`" for effort in efforts), "|\n|---|" + "---|" * len(efforts))
    for case in arguments.cases:
        model, mesh = case.rsplit(":", 1)
        cells, seconds = [], []
        for effort in efforts:
            settings, start = [BEST, f"mesh={mesh}", f"mapping.effort={effort}", *arguments.set], cpu_seconds()
            got = [
                interval_of(arguments.tilecast, model, [*settings, f"mapping.seed={seed}"])
                for seed in range(arguments.seeds)
            ]
            seconds.append(cpu_seconds() - start)
            cells.append(f"{min(got):,} to {max(got):,} ({seconds[-1] / seconds[0]:.1f} x)")
        print(f"| {Path(model).name}, {mesh} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
