"""The manual's comparison with published chips is what bench/silicon.py prints, and keeps to its bounds."""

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
    unfitted = [ratio for case, ratio in efficiency.items() if case[0] in "ABCDFG" and "fitting" not in case]
    assert len(unfitted) == 8
    assert all(1 / 3.5 <= ratio <= 3.5 for ratio in unfitted)
    assert [abs(ratio - 1) <= 0.2 for case, ratio in efficiency.items() if "fitting" in case] == [True] * 4
    assert abs(ratios["Jia, five layers", "cycles"] - 1) <= 0.025
    assert abs(ratios["Metis, ResNet-50", "W"] - 1) <= 0.25
