import subprocess

import pytest


@pytest.fixture(scope="session")
def output():
    def run(*words):
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
