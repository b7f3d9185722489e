#!/usr/bin/env python3
"""Takes a trained ResNet-18 from Hugging Face to the simulated chip, and compares it with the float model.

    recipe.py [--photos DIR] [--calib DIR] [--out DIR] [--tilecast FILE]

Needs torch, timm and onnx; and scikit-image, whose photos it uses if it is given none.
Exits with 1 if the chip names another class for a photo that the float model is sure of.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from timm.data.config import resolve_model_data_config
from timm.data.imagenet_info import ImageNetInfo
from timm.data.transforms_factory import create_transform

MODEL = "hf_hub:timm/resnet18.a1_in1k"
CONFIDENT = 0.8
# Scales come from other photos than those that are judged.
CALIBRATION = ("brick", "camera", "coins", "grass", "hubble_deep_field", "immunohistochemistry", "moon", "retina")
JUDGED = ("astronaut", "chelsea", "clock", "coffee", "gravel", "page", "rocket")


def photos(folder: Path | None, samples: tuple[str, ...]) -> dict[str, Image.Image]:
    if folder:
        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpeg", ".jpg", ".png"))
        return {str(path.relative_to(folder)): Image.open(path).convert("RGB") for path in paths}
    from skimage import data

    plain = {name: Image.fromarray(getattr(data, name)()).convert("RGB") for name in samples}
    return plain | {f"{name}, mirrored": ImageOps.mirror(photo) for name, photo in plain.items()}


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--calib", type=Path)
    parser.add_argument("--out", type=Path, default=Path("out/resnet18"))
    parser.add_argument("--tilecast", type=Path, default=Path("build/tilecast"))
    options = parser.parse_args()
    out = options.out
    out.mkdir(parents=True, exist_ok=True)

    network = timm.create_model(MODEL, pretrained=True).eval()
    prepare = create_transform(**resolve_model_data_config(network))
    judged = photos(options.photos, JUDGED)
    frames = torch.stack([prepare(photo) for photo in judged.values()])
    np.save(out / "photos.npy", frames.numpy())
    np.save(out / "calib.npy", np.stack([prepare(photo) for photo in photos(options.calib, CALIBRATION).values()]))
    torch.onnx.export(network, (frames[:1],), out / "float.onnx", dynamo=False, output_names=["scores"])

    for words in (
        ["quantize", out / "float.onnx", "--calib", out / "calib.npy", "-o", out / "int8.onnx"],
        ["run", out / "int8.onnx", "--input", out / "photos.npy", "--arch", "baseline", "--verify", "-o", out],
    ):
        subprocess.run([str(word) for word in (options.tilecast, *words)], check=True)

    with torch.no_grad():
        sureness, wanted = network(frames).softmax(1).max(1)
    got = np.load(out / "outputs/scores.npy").argmax(1)
    describe = ImageNetInfo().index_to_description
    for name, sure, right, chosen in zip(judged, sureness.tolist(), wanted.tolist(), got, strict=True):
        verdict = "the same" if chosen == right else describe(chosen).split(",")[0]
        print(f"{name:24}{sure:4.0%} {describe(right).split(',')[0]:24}on the chip: {verdict}")
    confident, same = sureness.numpy() >= CONFIDENT, got == wanted.numpy()
    print(f"{same[confident].sum()} of {confident.sum()} confident photos agree, and {same.sum()} of all {len(same)}")
    return 0 if same[confident].all() else 1


if __name__ == "__main__":
    sys.exit(main())
