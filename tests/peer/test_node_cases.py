"""The node tests of the onnx package, which are later than Debian's: a right answer or a refusal, never a wrong one."""

import json
import subprocess
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

# Its last windows are divided by taps beyond the pads. onnxruntime leaves those out, as we do.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# Its stored answer was rounded to bfloat16 after each step, and is itself 0.94% from the result in float64.
COARSE = "test_attention_4d_causal_bf16"


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def answer(cli, model, inputs):
    """None if the model is refused."""
    onnx.save(model, "model.onnx")
    words = [cli.path, "infer", "model.onnx", "--no-cache"]
    for index, (value, declared) in enumerate(zip(inputs, model.graph.input, strict=True)):
        onnx.save_tensor(numpy_helper.from_array(as_array(value)), f"{index}.pb")
        words += ["--input", f"{declared.name}={index}.pb"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode == 2:
        return None
    assert done.returncode == 0, done.stderr
    return [np.load(Path("out", path)) for path in json.loads(Path("out/result.json").read_text())["outputs"].values()]


def is_close(got, wanted):
    # We compute bfloat16 in float32.
    share = 2**-7 if wanted.dtype == ml_dtypes.bfloat16 else 2e-3
    got, wanted = (array.astype(float).ravel() for array in (got, wanted))
    return got.size == wanted.size and np.allclose(got, wanted, rtol=share, atol=1e-5, equal_nan=True)


def test_right_or_refused(cli):
    with warnings.catch_warnings(action="ignore"):
        cases = [
            case for case in collect_testcases() if "_expanded" not in case.name and case.name not in (DISPUTED, COARSE)
        ]
    verdicts = {}
    for case in cases:
        inputs, outputs = case.data_sets[0]
        if any(value is None or isinstance(value, list) for value in [*inputs, *outputs]):
            continue
        if (got := answer(cli, case.model, inputs)) is not None:
            verdicts[case.name] = all(map(is_close, got, map(as_array, outputs)))
    assert [name for name, is_right in verdicts.items() if not is_right] == []
    assert len(verdicts) > 800
    assert {"test_cast_FLOAT_to_BFLOAT16", "test_quantizelinear_int4", "test_dequantizelinear_uint4"} <= verdicts.keys()
