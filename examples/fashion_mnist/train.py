#!/usr/bin/env python3
"""Trains and quantizes the built-in example, and picks its test images.

    train.py [--data DIR] [--out DIR] [--epochs N] [--tilecast FILE]

Needs torch, onnx and Debian's dataset-fashion-mnist.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from dataset import CALIBRATION_IMAGES, DEBIAN_FOLDER, SIDE, read_split
from torch import nn

BATCH = 128
KEPT_IMAGES = 48


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = conv(inputs, outputs, 3, stride)
        self.second = conv(outputs, outputs, 3)
        self.shortcut = nn.Identity() if stride == 1 else conv(inputs, outputs, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.second(torch.relu(self.first(x))) + self.shortcut(x))


class Network(nn.Module):
    """Takes grey levels from 0 to 255: the first batch norm does the scaling.

    The classifier has 3,136 weight rows, so it spans several crossbars and needs a merge flow.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(1, 32, 3)
        self.pool = nn.MaxPool2d(2)
        self.block1 = Residual(32, 32)
        self.block2 = Residual(32, 64, stride=2)
        self.block3 = Residual(64, 64)
        self.dropout = nn.Dropout(0.3)
        self.classifier = nn.Linear(64 * 7 * 7, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.block3(self.block2(self.block1(self.pool(torch.relu(self.stem(x))))))
        scores: torch.Tensor = self.classifier(self.dropout(torch.flatten(x, 1)))
        return scores


def train(images: np.ndarray, labels: np.ndarray, epochs: int) -> Network:
    torch.manual_seed(0)
    network = Network()
    inputs, targets = torch.tensor(images, dtype=torch.float32), torch.tensor(labels)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = epochs * -(-len(inputs) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
    for epoch in range(epochs):
        for picks in torch.randperm(len(inputs)).split(BATCH):
            batch = inputs[picks].flip(3) if torch.rand(()) < 0.5 else inputs[picks]
            loss = nn.functional.cross_entropy(network(batch), targets[picks])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.3f}", flush=True)
    network.eval()
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--tilecast", default="build/tilecast")
    options = parser.parse_args()

    images, labels = read_split(options.data, "train")
    test_images, test_labels = read_split(options.data, "t10k")
    network = train(images, labels, options.epochs)
    quantized = options.out / "model.qdq.onnx"
    exported = options.out / "model.onnx"
    torch.onnx.export(
        network,
        (torch.zeros(1, 1, SIDE, SIDE),),
        str(exported),
        dynamo=False,
        opset_version=17,
        input_names=["image"],
        output_names=["scores"],
    )
    with tempfile.TemporaryDirectory() as scratch:
        frames, config = Path(scratch, "frames.npy"), Path(scratch, "config.yaml")
        np.save(frames, images[:CALIBRATION_IMAGES])
        words = [options.tilecast, "quantize", exported, "--calib", frames, "--config", config, "-o", quantized]
        subprocess.run(words, check=True)
    np.save(options.out / "images.npy", test_images[:KEPT_IMAGES])
    np.save(options.out / "labels.npy", test_labels[:KEPT_IMAGES])


if __name__ == "__main__":
    main()
