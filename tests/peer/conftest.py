import json
import os
import subprocess

import numpy as np
import pytest


class Program:
    """Runs the built tilecast in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, status=0):
        program = os.path.abspath(os.environ.get("TILECAST", "build/tilecast"))
        done = subprocess.run(
            [program, *map(str, words)], capture_output=True, text=True, timeout=120, check=False, cwd=self.folder
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def result(self, *words):
        """result.json, and the first output if there is one."""
        self(*words, "-o", "out")
        result = json.loads((self.folder / "out/result.json").read_text())
        return result, next((np.load(self.folder / "out" / path) for path in result["outputs"].values()), None)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.setenv("TILECAST", os.path.abspath(os.environ.get("TILECAST", "build/tilecast")))
    monkeypatch.chdir(tmp_path)
    return Program(tmp_path)
