"""The README's and the tutorial's commands run and print what those show, and the manual's links lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
ZOO = ROOT.parent / "shared/models/zoo"
EXAMPLE = ROOT / "examples/fashion_mnist"
# The repository has no large models, so small ones take their names.
STAND_INS = {
    "resnet18.qdq.onnx": EXAMPLE / "model.qdq.onnx",
    "mobilenet_v2.qdq.onnx": EXAMPLE / "model.onnx",
    "input.npy": EXAMPLE / "images.npy",
}
# A search of those shows no more with thousands of chips than with three.
SMALL_SEARCH = (
    "--budget 1 --vary mesh=4x4 --vary tile.crossbar.rows=640 --vary tile.array.adcs=8 --vary tile.vector_lanes=8 "
    "--vary noc.link_bits=32"
)
NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?"

needs_zoo = pytest.mark.skipif(not ZOO.exists(), reason="the shared models are missing")


def blocks(page):
    """The line before each block of code, its language and its text."""
    return re.findall(r"([^\n]*)\n\n(?=```(\w+)\n(.*?)```)", (ROOT / page).read_text(), re.DOTALL)


def prepare(cli, files):
    Path("build").mkdir()
    links = {"build/tilecast": cli.path, "examples": ROOT / "examples", "configs": ROOT / "configs"}
    for name, target in (links | files).items():
        Path(name).symlink_to(target)


def shell(script):
    environment = os.environ | {"PATH": f"{Path('build').absolute()}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == 0, script + done.stdout + done.stderr
    return done.stdout


def is_printed(line, output):
    """The words must be the same, and each number within 3%, or 1 if it is a percentage. "..." is any text."""
    parts = re.split(f"({NUMBER})", " ".join(line.split()))
    pattern = f"({NUMBER})".join(re.escape(words).replace(r"\.\.\.", ".*") for words in parts[::2])
    wanted = [
        pytest.approx(float(number.replace(",", "")), rel=0.03, abs=1 if after.startswith("%") else 0)
        for number, after in zip(parts[1::2], parts[2::2], strict=True)
    ]
    matches = (re.fullmatch(pattern, " ".join(own.split())) for own in output.splitlines())
    return any(match and [float(number.replace(",", "")) for number in match.groups()] == wanted for match in matches)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands_run_and_print_what_is_shown(page, cli):
    prepare(cli, STAND_INS)
    np.load(ROOT / "tests/peer/exported/models.npz")["llama"].tofile("smollm2.onnx")
    for name in ("prompt.npy", "text.npy"):
        np.save(name, np.arange(1, 9)[None])
    variables, output, commands = "", None, 0
    for before, language, text in blocks(page):
        if saved := re.search(r"Save this as `(.+?)`", before):
            Path(saved[1]).write_text(text)
        elif language == "sh" and "tilecast " in text:
            printed = shell(variables + re.sub(r"--budget \d+", SMALL_SEARCH, text))
            output = None if any(name in text for name in STAND_INS) else printed
            variables += "".join(re.findall(r"^\w+=.*\n", text, re.MULTILINE))
            commands += 1
        elif language == "text" and output is not None:
            assert [line for line in text.splitlines() if not is_printed(line, output)] == [], output
    assert commands > 1


@needs_zoo
def test_the_readme_shows_resnet18_as_it_runs(cli):
    prepare(cli, {name: ZOO / name for name in STAND_INS})
    found = blocks("README.md")
    first = next(index for index, (_, _, text) in enumerate(found) if "run resnet18" in text)
    output = shell(found[first][2])
    assert [line for line in found[first + 1][2].splitlines() if not is_printed(line, output)] == [], output


@needs_zoo
def test_the_mapper_gains_what_the_readme_says(cli):
    def run(*settings):
        words = [word for setting in settings for word in ("--set", setting)]
        return cli.result("run", ZOO / "resnet18.qdq.onnx", "--timing-only", *words)[0]

    said = re.search(r"ResNet-18 on (\d+) tiles, not (\d+)\. .* (\d+)-fold", (ROOT / "README.md").read_text())
    chip = ["mesh=10x10", "tile.mvm_cycles=100", "noc.link_bits=256"]
    plain, best = run(*chip), run(*chip, "mapping={tiling: dense, replicate: true, routing: balanced}")
    assert run("mapping.tiling=dense")["tiles_used"] <= int(said[1]) and plain["tiles_used"] == int(said[2])
    assert round(plain["interval_cycles"] / best["interval_cycles"]) >= int(said[3])


def test_every_link_leads_somewhere_and_the_index_has_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = sorted((ROOT / "docs").glob("*.md"))
    broken = []
    for page in [ROOT / "README.md", *pages, *ROOT.glob("examples/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    index = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in pages if f"({page.name})" not in index] == ["README.md"]
