"""Runs a BookSim2 executable that was built elsewhere, set up as our default router."""

import re
import resource
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROUTER = {
    "topology": "mesh", "n": 2, "routing_function": "dor", "vc_allocator": "separable_input_first",
    "sw_allocator": "separable_input_first", "wait_for_tail_credit": 0, "credit_delay": 1, "routing_delay": 0,
    "vc_alloc_delay": 1, "sw_alloc_delay": 1, "st_final_delay": 1, "injection_rate_uses_flits": 1,
    "warmup_periods": 1, "max_samples": 3, "stopping_thres": "0.0", "acc_stopping_thres": "0.0",
    "latency_thres": "1000.0",
}  # fmt: skip


@dataclass(frozen=True)
class Case:
    pattern: str
    side: int
    vcs: int = 4
    depth: int = 8
    flits: int = 4

    def __str__(self) -> str:
        return f"{self.pattern} {self.side}x{self.side}, {self.vcs} VCs of {self.depth}, packets of {self.flits}"


# Each with the highest rate to plot, which is just under saturation.
CURVES = {
    Case("uniform", 8): 0.39,
    Case("transpose", 8): 0.135,
    Case("bitcomp", 8, 1): 0.155,
    Case("uniform", 4, 2, 4, 8): 0.48,
    Case("uniform", 12, 8, 3, 2): 0.26,
}


def run_timed(command: Sequence[str], status: int = 0) -> tuple[str, float]:
    """What a command prints, and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != status:
        raise SystemExit(f"{' '.join(command)}: exit {done.returncode}: {done.stderr}")
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class BookSim:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.config = program, folder / "booksim.cfg"

    def run(self, case: Case, rate: float, period: int, *labels: str) -> tuple[list[float], float]:
        """The last figure after each label, and the CPU seconds."""
        settings = ROUTER | {
            "k": case.side, "traffic": case.pattern, "num_vcs": case.vcs, "vc_buf_size": case.depth,
            "packet_size": case.flits, "injection_rate": f"{rate:f}", "sample_period": period,
        }  # fmt: skip
        self.config.write_text("".join(f"{key} = {value};\n" for key, value in settings.items()))
        # BookSim2 exits 255 on success.
        text, seconds = run_timed([str(self.program), str(self.config)], status=255)
        return [float(re.findall(rf"{label} ([\d.]+)", text)[-1]) for label in labels], seconds

    def hops_per_second(self, case: Case, rate: float) -> float:
        labels = ("Time taken is", "Accepted flit rate average =", "Hops average =")
        (cycles, accepted, routers), seconds = self.run(case, rate, 200_000 // case.side**2, *labels)
        return cycles * case.side**2 * accepted * (routers - 1) / seconds


def plot_curves(booksim: BookSim, our_latency: Callable[[Case, float], float], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(8, 5), layout="constrained")
    for (case, top), marker in zip(CURVES.items(), "os^Dv", strict=True):
        rates = [top * share for share in (0.1, 0.4, 0.65, 0.85, 1)]
        theirs = [
            booksim.run(case, rate, 1_000_000 // case.side**2, "Packet latency average =")[0][0] for rate in rates
        ]
        ours = [our_latency(case, rate) for rate in rates]
        (line,) = axes.plot(rates, ours)
        axes.plot(rates, theirs, marker, color=line.get_color(), fillstyle="none", label=str(case))
        print(f"{case}: latency over BookSim2's", *(f"{a / b:.3f}" for a, b in zip(ours, theirs, strict=True)))
    axes.set(xlabel="offered load (flits per node per cycle)", ylabel="mean packet latency (cycles)", ylim=(0, 130))
    axes.set_title("Lines are tilecast; marks are BookSim2")
    axes.legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
