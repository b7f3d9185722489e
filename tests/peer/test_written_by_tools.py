"""Quant configs that PPQ and AIMET wrote, against those tools' own simulations. See written_by_tools/make.py."""

from pathlib import Path

import numpy as np
import pytest

CASES = sorted(Path(__file__).with_name("written_by_tools").glob("*.npz"))


def test_the_cases_are_there():
    assert {case.stem.split("-")[0] for case in CASES} == {"ppq", "aimet"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_outputs_are_the_tools(case, cli):
    files = np.load(case)
    files["model"].tofile("model.onnx")
    files["config"].tofile("config")
    np.save("x.npy", files["x"])
    config = ["--quant", "config"] if files["config"].size else []
    _, got = cli.result("run", "model.onnx", "--input", "x.npy", "--verify", *config)
    wanted = files["y"]
    gaps = np.diff(np.unique(wanted))
    steps = np.abs(got - wanted).mean() / gaps[gaps > 1e-6].min()
    # An output that the tool leaves in float has no step, and is held to 45 dB.
    assert steps <= 0.15 or ((got - wanted) ** 2).sum() <= 10**-4.5 * (wanted**2).sum()
