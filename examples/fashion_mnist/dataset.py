"""Fashion-MNIST, from the four files in which it is published."""

import gzip
from pathlib import Path

import numpy as np

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
CALIBRATION_IMAGES = 512
SIDE = 28


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Images as N x 1 x 28 x 28 bytes, and their labels. The offsets skip the IDX headers."""
    pixels = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 1, SIDE, SIDE)
    return images, np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)
