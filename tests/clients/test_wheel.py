"""The installed module under 0.1's script, and the wheel of scripts/build-wheel on a machine that has only Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest


@pytest.fixture
def wheel(cli):
    found = next(Path(cli.path).parent.glob("wheel/*.whl"), None)
    return found or pytest.skip("needs scripts/build-wheel")


def test_script_of_release_0_1(cli, output):
    pytest.importorskip("tilecast", reason="needs `pip install .`")
    assert output(sys.executable, Path(__file__).parent / "0.1/client.py", cli.model.parent) == "all holds\n"


def test_each_library_has_its_notice(wheel):
    names = ZipFile(wheel).namelist()
    notices = {name.partition("/licenses/")[2] for name in names}
    carried = [Path(name).name.rpartition("-")[0] for name in names if ".libs/lib" in name]
    packages = {"libcrypto": "libssl", "libonnx_proto": "libonnx"}
    assert carried and {"NOTICES.md", "nanobind/LICENSE", "common-licenses/LGPL-2.1"} <= notices
    for library in carried:
        assert f"{packages.get(library, library).rstrip('-.0123456789')}-dev/copyright" in notices


def test_in_a_fresh_root(wheel, output):
    if not shutil.which("debootstrap") or os.geteuid() != 0:
        pytest.skip("needs debootstrap, and root")
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm").split()[:1]
    words = ["debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", "root", *mirror]
    if subprocess.run(words, capture_output=True, check=False).returncode != 0:
        pytest.skip("debootstrap cannot make a root here")
    output(sys.executable, "-m", "pip", "download", "--dest", "root/wheels", wheel)
    # The loader finds a program's own folder through /proc.
    inside = ["unshare", "--fork", "--pid", "--mount-proc", "--root", "root", "env", "-i"]
    output(*inside, "/usr/bin/python3", "-m", "venv", "/env")
    output(*inside, "/env/bin/pip", "install", "--no-index", "--find-links", "/wheels", "tilecast")
    assert not list(Path("root/usr").rglob("libsystemc*"))
    assert "of 48 right" in output(*inside, "/env/bin/tilecast", "run", "--verify")
    assert output(*inside, "/env/bin/python", "-c", "import tilecast; print(tilecast.run().frames)") == "48\n"
