import csv
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

PROGRAM = os.environ["TILECAST"] = os.path.abspath(os.environ.get("TILECAST", "build/tilecast"))
EXAMPLE = Path(__file__).parents[1] / "examples/fashion_mnist"


class Program:
    """Runs the built tilecast in the test's own folder."""

    path = PROGRAM
    float_model, model, images, labels = (
        EXAMPLE / name for name in ("model.onnx", "model.qdq.onnx", "images.npy", "labels.npy")
    )

    def __call__(self, *words, status=0):
        done = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, *words):
        return subprocess.Popen(
            [PROGRAM, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def result(self, *words, folder="out"):
        """result.json, and the first output if there is one."""
        self(*words, "-o", folder)
        result = json.loads(Path(folder, "result.json").read_text())
        return result, next((np.load(Path(folder, path)) for path in result["outputs"].values()), None)

    def rows(self, *words, folder="out"):
        self("sweep", *words, "-o", folder)
        with Path(folder, "results.csv").open() as file:
            return list(csv.DictReader(file))


@pytest.fixture(scope="session", autouse=True)
def _no_users_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _signals_work():
    """A background job ignores SIGINT, one under nohup ignores SIGHUP, and every child would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Program()
