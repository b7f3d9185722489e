"""The manual's comparison with published chips is what bench/silicon.py prints, and keeps to its bounds."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manual_has_the_tables_and_they_keep_their_bounds(cli):
    printed = subprocess.check_output([sys.executable, ROOT / "bench/silicon.py", "--tilecast", cli.path], text=True)
    manual = (ROOT / "docs/silicon.md").read_text()
    assert [line for line in printed.splitlines() if line not in manual] == []

    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if " | " in line]
    ratios = {(row[0], row[1]): float(row[4]) for row in rows if row[0] != "case"}
    efficiency = {case: ratio for (case, figure), ratio in ratios.items() if figure == "TOPS/W"}
    unfitted = [ratio for case, ratio in efficiency.items() if case[0] in "ABCDFGI" and "fitting" not in case]
    resistive = [ratio for case, ratio in efficiency.items() if case[0] in "EH"]
    assert (len(unfitted), len(resistive)) == (9, 4)
    said = r"factor of ([\d.]+) of silicon.* within (\d+)% of the cycles.* up to (\d+), .* up to (\d+)% too fast"
    sram, jia, worst, metis = map(float, re.search(said, (ROOT / "README.md").read_text()).groups())
    assert all(1 / sram <= ratio <= sram for ratio in unfitted)
    assert all(1 / worst <= ratio <= worst for ratio in resistive)
    assert 1 <= ratios["Metis, ResNet-50", "frames/s"] <= 1 + metis / 100
    assert [abs(ratio - 1) <= 0.2 for case, ratio in efficiency.items() if "fitting" in case] == [True] * 4
    published, own = next(row[2:4] for row in rows if row[0] == "Jia, five layers")
    assert abs(int(own.replace(",", "")) / int(published.replace(",", "")) - 1) <= jia / 100
    assert abs(ratios["Metis, ResNet-50", "W"] - 1) <= 0.25
