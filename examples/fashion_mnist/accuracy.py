#!/usr/bin/env python3
"""Prints the example's accuracy on the test set, at each precision and for each ADC, as Markdown tables.

    accuracy.py [--data DIR] [--images N] [--tilecast FILE]

Needs numpy and Debian's dataset-fashion-mnist.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from dataset import CALIBRATION_IMAGES, DEBIAN_FOLDER, read_split

HERE = Path(__file__).resolve().parent
PRECISIONS = {
    "int8": [],
    "4-bit weights": ["--weight-bits", "4", "--method", "mse"],
    "4-bit weights and activations": ["--weight-bits", "4", "--activation-bits", "4", "--method", "mse"],
}
# Sign pairs, bits and range. Each range but the first and the last gives the ADC a step of one level.
ADCS = [(False, 8, 1), (False, 7, 0.33), (False, 6, 0.164), (True, 6, 0.08), (True, 5, 0.039), (True, 4, 0.039)]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    parser.add_argument("--images", type=int, default=10000)
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        images, labels = read_split(options.data, "t10k")
        np.save(Path(folder, "images.npy"), images[: options.images])
        np.save(Path(folder, "labels.npy"), labels[: options.images])
        np.save(Path(folder, "calib.npy"), read_split(options.data, "train")[0][:CALIBRATION_IMAGES])

        def row(title: str, command: str, model: str, *more: str) -> None:
            words = [
                options.tilecast.resolve(),
                command,
                HERE / model,
                "--input",
                "images.npy",
                "--labels",
                "labels.npy",
            ]
            subprocess.run([*map(str, words), *more], check=True, stdout=subprocess.DEVNULL, cwd=folder)
            result = json.loads(Path(folder, "out/result.json").read_text())
            cells = [title, f"{result['accuracy']['right'] / result['accuracy']['total']:.2%}"]
            if "analog" in result:
                adcs = result["analog"]["crossbars"].values()
                cells.append(f"{sum(a['clipped'] for a in adcs) / sum(a['conversions'] for a in adcs):.3%}")
            else:
                cells.append(f"{result['energy_uj']:.1f}" if "energy_uj" in result else "")
            print("|", " | ".join(cells), "|", flush=True)

        print("| precision | top-1 | µJ a frame |\n|---|---|---|")
        row("float", "infer", "model.onnx")
        for title, more in PRECISIONS.items():
            row(title, "run", "model.onnx", "--calib", "calib.npy", *more)
        print("\n| `sign_pairs` | `adc_bits` | `adc_range` | top-1 | clipped |\n|---|---|---|---|---|")
        for pairs, bits, share in ADCS:
            tile = f"tile={{array.sign_pairs: {pairs}, analog: {{adc_bits: {bits}, adc_range: {share}}}}}"
            row(f"{str(pairs).lower()} | {bits} | {share}", "run", "model.qdq.onnx", "--set", tile)


if __name__ == "__main__":
    main()
