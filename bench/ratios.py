#!/usr/bin/env python3
"""Times tilecast beside its peers, and prints each figure as a ratio from this one run.

    ratios.py [--tilecast FILE] [--booksim FILE] [--profile] [--plot FILE] [MODEL.onnx ...]

Each MODEL is an int8 network with one image input. Needs numpy, onnx and onnxruntime; --profile needs perf.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from booksim import BookSim, Case, plot_curves, run_timed

REPEATS = 3
# The first pattern that a symbol matches says which part its time belongs to.
PARTS = {
    "links and ports": "Network::",
    "routers": "mesh::",
    "int8 products": "patch|multiply|Multiplier|Window::",
    "vector steps": "lanes::|Pooler|Prepend|Datapath",
    "tiles and flows": "flow::|Endpoint|FlowEnds|Running|UnitGroup|Tile|TimedCount|Host",
    "scheduling": "Agenda|Calendar|sc_core",
    "copying": "memmove|memcpy|memset",
}


class Tilecast:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder

    def run(self, model: Path, frames: int, *options: str) -> list[str]:
        return [str(self.program), "run", str(model), "--frames", str(frames), "-o", str(self.folder), *options]

    def frame_seconds(self, model: Path, few: int = 4, many: int = 16) -> float:
        """The cost of one more frame: the least of a few tries, as for the peers."""
        short, long = (min(run_timed(self.run(model, n))[1] for _ in range(REPEATS)) for n in (few, many))
        return (long - short) / (many - few)

    def work_per_frame(self) -> tuple[float, float]:
        result = json.loads((self.folder / "result.json").read_text())
        return result["flit_hops"] / result["frames"], result["macs"]["device"]

    def noc(self, case: Case, rate: float, cycles: int) -> tuple[dict[str, float], float]:
        keys = f"noc={{vcs: {case.vcs}, vc_depth: {case.depth}, packet_flits: {case.flits}}}"
        words = ["noc", "--set", f"mesh={case.side}x{case.side}", "--set", keys, "--pattern", case.pattern]
        text, seconds = run_timed([str(self.program), *words, "--rate", str(rate), "--cycles", str(cycles), "--json"])
        return json.loads(text), seconds


def peak_mib(command: Sequence[str]) -> float:
    """By GNU time: a child of this process would count the interpreter's own memory."""
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def onnxruntime_seconds(model: Path) -> float:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(str(model), options)
    port = session.get_inputs()[0]
    feeds = {port.name: np.random.default_rng(0).random(port.shape, np.float32)}
    times = []
    for _ in range(20):
        start = time.process_time()
        session.run(None, feeds)
        times.append(time.process_time() - start)
    return min(times)


def compare_frames(tilecast: Tilecast, model: Path) -> None:
    ours, theirs = tilecast.frame_seconds(model), onnxruntime_seconds(model)
    few, many = (peak_mib(tilecast.run(model, frames)) for frames in (4, 40))
    print(f"{model.name}: one more frame costs {ours / theirs:.1f} x onnxruntime's ({ours * 1e3:.0f} ms)")
    print(f"  peak memory {few:.0f} MiB; with 10 x the frames, {many / few:.2f} x that")


def show_scaling(tilecast: Tilecast, model: Path) -> None:
    """The model must end in a global pool, so that it takes an image of any size."""
    larger = onnx.load(model)
    for dim in larger.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_value = round(dim.dim_value * 10**0.5)
    onnx.save(larger, tilecast.folder / "larger.onnx")
    seconds, (hops, macs) = tilecast.frame_seconds(model), tilecast.work_per_frame()
    later = tilecast.frame_seconds(model, 16, 40)
    print(f"  frames 17 to 40 cost {later / seconds:.2f} x what frames 5 to 16 do, each")
    more_seconds, (more_hops, more_macs) = (
        tilecast.frame_seconds(tilecast.folder / "larger.onnx", 2, 6),
        tilecast.work_per_frame(),
    )
    work = f"{more_hops / hops:.1f} x the flit-hops, {more_macs / macs:.1f} x the MACs"
    print(f"  10 x the pixels: {more_seconds / seconds:.1f} x the time, {work}")


def show_profile(tilecast: Tilecast, model: Path) -> None:
    data = str(tilecast.folder / "perf.data")
    subprocess.run(["perf", "record", "-o", data, *tilecast.run(model, 24)], capture_output=True, check=True)
    report = subprocess.run(
        ["perf", "report", "-i", data, "--stdio", "--sort", "symbol"], capture_output=True, text=True, check=True
    )
    shares: Counter[str] = Counter()
    for share, symbol in re.findall(r"^ +([\d.]+)% +(.*)", report.stdout, re.MULTILINE):
        part = next((part for part, pattern in PARTS.items() if re.search(pattern, symbol)), "the rest")
        shares[part] += round(float(share) * 100)
    print("  time goes to", ", ".join(f"{part} {share / 100:.0f}%" for part, share in shares.most_common()))


def compare_meshes(tilecast: Tilecast, booksim: BookSim) -> None:
    for side, rate in ((8, 0.3), (16, 0.02)):
        case = Case("uniform", side)
        runs = [tilecast.noc(case, rate, 4_000_000 // side**2) for _ in range(REPEATS)]
        ours = max(result["flit_hops"] / seconds for result, seconds in runs)
        theirs = max(booksim.hops_per_second(case, rate) for _ in range(REPEATS))
        print(f"{side}x{side} at {rate}: {ours / theirs:.0f} x BookSim2's flit-hops per second ({ours / 1e6:.1f} M)")


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{names[0] if names else os.uname().machine}; onnxruntime {ort.__version__}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    parser.add_argument("--booksim", type=Path, help="a BookSim2 executable")
    parser.add_argument("--profile", action="store_true", help="say where the time goes")
    parser.add_argument("--plot", type=Path, help="draw our latency curves over BookSim2's (needs matplotlib)")
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        tilecast = Tilecast(arguments.tilecast, Path(folder))
        for model in arguments.models:
            compare_frames(tilecast, model)
            if model == arguments.models[0]:
                show_scaling(tilecast, model)
            if arguments.profile:
                show_profile(tilecast, model)
        if arguments.booksim:
            booksim = BookSim(arguments.booksim, Path(folder))
            compare_meshes(tilecast, booksim)
            if arguments.plot:
                plot_curves(
                    booksim, lambda case, rate: tilecast.noc(case, rate, 40000)[0]["packet_latency"], arguments.plot
                )
        wide = [str(tilecast.program), "noc", "--set", "mesh=64x64", "--rate", "0.02", "--cycles", "2000"]
        print(f"64x64 mesh: peak memory {peak_mib(wide):.0f} MiB")


if __name__ == "__main__":
    main()
