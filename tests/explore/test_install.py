"""The .deb, unpacked outside the checkout, and a SystemC platform that is built against it."""

import shutil
import subprocess
from pathlib import Path

import pytest


def output(*words):
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_deb_and_platform(cli):
    config = Path(cli.path).with_name("CPackConfig.cmake")
    if not config.exists() or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs the program's build folder, and dpkg-dev")
    output("cpack", "--config", config, "-B", ".")
    (deb,) = Path().glob("*.deb")
    assert all(name in output("dpkg-deb", "-f", deb, "Depends") for name in ("libsystemc", "libonnx", "libyaml-cpp"))
    output("dpkg-deb", "-x", deb, "root")
    assert "of 48 right" in output(
        "root/usr/bin/tilecast", "run", "--arch", "root/usr/share/tilecast/configs/small.yaml"
    )

    source = "root/usr/share/doc/tilecast/examples/platform"
    output("cmake", "-S", source, "-B", "build", f"-DCMAKE_PREFIX_PATH={Path('root/usr').absolute()}")
    output("cmake", "--build", "build")
    first, second = output("build/platform", "noc.link_bits=32").splitlines()[-2:]
    result, scores = cli.result("run", "--arch", "baseline", "--set", "noc.link_bits=32", "--frames", 8)
    cycles, alone = result["total_cycles"], result["latency_cycles"]
    assert first == f"at {cycles} ns, after {cycles} cycles, classes {' '.join(map(str, scores.argmax(1)))}"
    assert second.startswith(f"at {cycles + 5000 + alone} ns, after {alone} cycles")
