#!/usr/bin/env python3
"""Times this build beside an earlier one, and on one thread beside two.

    versus.py --before FILE [--tilecast FILE] [--hard MODEL.onnx] [MODEL.onnx ...]

--hard takes a model whose interval is slow to measure, and runs it on 12 x 12 tiles with the mapper's best keys.
Of each other MODEL it times one more frame. Needs only Python.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

REPEATS = 3
FEW, MANY = 4, 16
BEST = "mapping={tiling: dense, replicate: true, routing: balanced}"


class Seconds(NamedTuple):
    cpu: float
    wall: float


def run_once(program: Path, words: list[str], threads: int) -> Seconds:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), "run", *words, "--no-cache", "-o", folder]
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        subprocess.run(command, capture_output=True, check=True, env={**os.environ, "TILECAST_THREADS": str(threads)})
        after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - start
    return Seconds(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall)


def least_times(runs: list[tuple[Path, list[str], int]]) -> list[Seconds]:
    """The runs take turns, so that a slow minute of the machine meets them all."""
    rounds = [[run_once(*run) for run in runs] for _ in range(REPEATS)]
    return [Seconds(min(t.cpu for t in tries), min(t.wall for t in tries)) for tries in zip(*rounds, strict=True)]


def compare_hard_run(before: Path, now: Path, model: Path) -> None:
    words = [str(model), "--timing-only", "--set", "mesh=12x12", "--set", BEST]
    old, new = least_times([(before, words, 1), (now, words, 1)])
    print(f"{model.name} on 12 x 12: {new.cpu / old.cpu:.2f} x the CPU time ({new.cpu:.1f} s)")


def compare_frame(before: Path, now: Path, model: Path) -> None:
    builds = [(before, 1), (now, 1), (now, 2)]
    times = least_times(
        [(program, [str(model), "--frames", str(n)], threads) for program, threads in builds for n in (FEW, MANY)]
    )
    old, one, two = (
        Seconds((many.cpu - few.cpu) / (MANY - FEW), (many.wall - few.wall) / (MANY - FEW))
        for few, many in zip(times[::2], times[1::2], strict=True)
    )
    print(f"{model.name}, one more frame, over the earlier build's {old.cpu * 1e3:.0f} ms:")
    for name, new in (("one thread", one), ("two threads", two)):
        print(f"  {name}: {new.cpu / old.cpu:.2f} x the CPU time, {new.wall / old.wall:.2f} x the wall time")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--before", type=Path, required=True)
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    parser.add_argument("--hard", type=Path)
    arguments = parser.parse_args()
    if arguments.hard:
        compare_hard_run(arguments.before, arguments.tilecast, arguments.hard)
    for model in arguments.models:
        compare_frame(arguments.before, arguments.tilecast, model)


if __name__ == "__main__":
    main()
