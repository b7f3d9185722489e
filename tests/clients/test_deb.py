"""The .deb, unpacked outside the checkout, and users' projects that are built against it."""

import os
import shutil
from pathlib import Path

import pytest

CLIENT = Path(__file__).with_name("0.1")


def unpack(cli, output):
    """Gives the package, and the prefix at which it is unpacked."""
    config = Path(cli.path).with_name("CPackConfig.cmake")
    if not config.exists() or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs the program's build folder, and dpkg-dev")
    output("cpack", "--config", config, "-B", ".")
    (deb,) = Path().glob("*.deb")
    output("dpkg-deb", "-x", deb, "root")
    return deb, Path("root/usr").absolute()


def test_deb_and_what_is_built_against_it(cli, output):
    """One test, since packing works in the build folder, which takes one at a time."""
    deb, prefix = unpack(cli, output)
    assert all(name in output("dpkg-deb", "-f", deb, "Depends") for name in ("libsystemc", "libonnx", "libyaml-cpp"))
    assert "of 48 right" in output(
        prefix / "bin/tilecast", "run", "--arch", prefix / "share/tilecast/configs/small.yaml"
    )
    notices = prefix / "share/doc/tilecast/notices"
    assert "Zalando" in (notices / "NOTICES.md").read_text()
    assert (notices / "libsystemc-dev/NOTICE").exists() and len(list(notices.glob("*/copyright"))) == 12

    check_headers(prefix / "include/tilecast", output)
    check_platform(build(prefix / "share/doc/tilecast/examples/platform", prefix, output), cli, output)
    check_own_memory(build(prefix / "share/doc/tilecast/examples/own_memory", prefix, output), cli, output)
    check_own_tile(build(prefix / "share/doc/tilecast/examples/own_tile", prefix, output), cli, output)

    assert output(build(CLIENT, prefix, output) / "client", cli.model.parent).endswith(" checks, 0 failed\n")


def build(source, prefix, output):
    folder = Path(source.name).absolute()
    output("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", folder)
    return folder


def check_headers(root, output):
    headers = sorted(root.rglob("*.hpp"))
    assert root / "driver/pipeline.hpp" in headers and not (root / "kernels").exists()
    flags = ["-std=c++20", "-fsyntax-only", "-DSC_CPLUSPLUS=201703L", f"-I{root}"]
    for header in headers:
        output(os.environ.get("CXX", "c++"), *flags, "-include", header, "-x", "c++", os.devnull)


def check_platform(folder, cli, output):
    first, second = output(folder / "platform", "noc.link_bits=32").splitlines()[-2:]
    result, scores = cli.result("run", "--arch", "baseline", "--set", "noc.link_bits=32", "--frames", 8)
    cycles, alone = result["total_cycles"], result["latency_cycles"]
    assert first == f"at {cycles} ns, after {cycles} cycles, classes {' '.join(map(str, scores.argmax(1)))}"
    assert second.startswith(f"at {cycles + 5000 + alone} ns, after {alone} cycles")


def check_own_memory(folder, cli, output):
    """Once the memory is all that the chip waits for, each byte that it reads adds its extra time."""
    fast, slow = (output(folder / "own_memory", ns).splitlines()[-1].split() for ns in ("10", "20"))
    _, scores = cli.result("run", "--frames", 8)
    assert fast[-8:] == slow[-8:] == list(map(str, scores.argmax(1)))
    assert int(slow[0]) - int(fast[0]) == pytest.approx(10 * int(fast[2]), rel=0.01)


def check_own_tile(folder, cli, output):
    """The module takes longer over its rows than their pixels take to come."""
    fast, slow = (output(folder / "own_tile", ns).splitlines()[-1].split() for ns in ("100", "200"))
    _, scores = cli.result("run", "--frames", 1)
    assert list(map(float, fast[-10:])) == pytest.approx(scores[0], rel=1e-5)
    assert int(slow[0]) - int(fast[0]) == 100 * int(fast[2])
