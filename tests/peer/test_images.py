"""Images as Pillow writes and reads them."""

import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import Image, ImageOps

RANDOM = np.random.default_rng(1)


def as_read(cli, name, shape):
    text = f'<ir_version: 9, opset_import: ["": 19]> g (float{shape} x) => (float{shape} y) {{ y = Abs(x) }}'
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    return cli.result("infer", "model.onnx", "--input", name)[1][0]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_orientation(name, orientation, cli):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RANDOM.integers(256, size=(6, 9), dtype=np.uint8)).save(name, exif=exif, quality=100)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(name)))
    # JPEG decoders may differ by a level.
    np.testing.assert_allclose(as_read(cli, name, [1, 1, *upright.shape])[0] * 255, upright, atol=1.01)


def test_16_bits(cli):
    pixels = RANDOM.integers(65536, size=(6, 9), dtype=np.uint16)
    Image.fromarray(pixels).save("x.png")
    np.testing.assert_allclose(as_read(cli, "x.png", [1, 1, 6, 9])[0] * 65535, pixels, atol=0.1)


@pytest.mark.parametrize("side", [12, 20, 21, 22, 24, 40])
def test_stretched(side, cli):
    """Pillow treats the border differently."""
    image = Image.fromarray(RANDOM.integers(256, size=(side, side), dtype=np.uint8))
    image.save("x.png")
    wanted = np.asarray(image.resize((16, 16), Image.Resampling.BILINEAR))
    np.testing.assert_allclose(as_read(cli, "x.png", [1, 1, 16, 16])[0, 1:-1, 1:-1] * 255, wanted[1:-1, 1:-1], atol=1.5)
