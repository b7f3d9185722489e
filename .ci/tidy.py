"""Runs clang-tidy on every source, and through those on every header. Run it from the project's root.

    tidy.py [FOLDER ...]        by default, all

Most of a source's time goes into its headers, so sources are checked in the batches in which they are built. Each is
also parsed alone, which shows that none leans on the others of its batch.

A pass is remembered outside the repository, under a digest of the tool, its settings, the source's flags and every
file that the compiler reads for it.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nanobind

BUILD = Path("build/tidy").absolute()
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tilecast-tidy")
PARSE = ["clang++", "-fsyntax-only", "-fdelayed-template-parsing", "-w"]


def output(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def project_files(pattern: str) -> list[Path]:
    names = output("git", "ls-files", "--cached", "--others", "--exclude-standard", "--", pattern).splitlines()
    return [Path(name).absolute() for name in names]


@dataclass(frozen=True)
class Batch:
    file: Path
    sources: list[Path]
    flags: list[str]


def all_batches() -> list[Batch]:
    output("cmake", "--preset", "test", "-B", BUILD)
    batches = []
    for command in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(command["file"])
        included = re.findall(r'#include "(.*\.cpp)"', file.read_text()) if file.suffix == ".cxx" else [file]
        # A command is the compiler, its flags, and then -o OBJECT -c SOURCE.
        batches.append(Batch(file, [Path(name) for name in included], shlex.split(command["command"])[1:-4]))
    built = {source: batch.flags for batch in batches for source in batch.sources}
    # The module, the fuzzers and users' projects are in other builds, and borrow the flags of a test.
    folders = [BUILD / "forwarders", nanobind.include_dir(), sysconfig.get_path("include")]
    borrowed = built[Path("tests/support/support.cpp").absolute()] + [f"-isystem{folder}" for folder in folders]
    return batches + [Batch(source, [source], borrowed) for source in project_files("*.cpp") if source not in built]


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def tool() -> list[str]:
    return [output("clang-tidy", "--version"), digest(Path(".clang-tidy")), digest(Path(__file__))]


def check(command: list[str], source: Path, flags: list[str]) -> tuple[str, list[Path]]:
    """What became of the source, and the files that it reads."""
    rule = output("c++", *flags, "-M", "-MT", "object", source).replace("\\\n", " ")
    read = [Path(name).resolve() for name in shlex.split(rule)[1:]]
    inputs = [tool(), command, flags, [(path, digest(path)) for path in read]]
    record = PASSES / hashlib.sha256(repr(inputs).encode()).hexdigest()
    if record.exists():
        return "passed before", read
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return "failed", read
    record.touch()
    return "passed", read


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    folders = [Path(name).absolute() for name in sys.argv[1:] or ["."]]

    def wanted(pattern: str) -> set[Path]:
        return {path for path in project_files(pattern) if any(path.is_relative_to(folder) for folder in folders)}

    sources = wanted("*.cpp")
    batches = sorted((b for b in all_batches() if sources & set(b.sources)), key=lambda b: -len(b.sources))
    jobs = [(["clang-tidy", "--quiet", str(batch.file), "--"], batch.file, batch.flags) for batch in batches]
    for batch in batches:
        alone = [source for source in batch.sources if source in sources and source != batch.file]
        jobs += [([*PARSE, str(source)], source, batch.flags) for source in alone]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda job: check(*job), jobs))
    read = {path for _, paths in results for path in paths}
    unread = [] if sys.argv[1:] else [header for header in wanted("*.hpp") if header.resolve() not in read]
    for header in unread:
        print(f"{header}: no source includes it, so it is not checked")
    verdicts = [verdict for verdict, _ in results]
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("passed", "passed before", "failed")))
    return 1 if unread or "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
