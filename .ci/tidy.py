"""Runs clang-tidy on every source, and through those on every header. Run it from the project's root.

A pass is remembered outside the repository, under a digest of the tool, its settings, the source's flags and every
file that the compiler reads for it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import nanobind

BUILD = Path("build/tidy").absolute()
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tilecast-tidy")


def output(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def project_files(pattern: str) -> list[Path]:
    names = output("git", "ls-files", "--cached", "--others", "--exclude-standard", "--", pattern).splitlines()
    return [Path(name).absolute() for name in names]


def flags_by_source() -> dict[Path, list[str]]:
    """Each source is compiled alone here, which also shows that none leans on the others of its batch."""
    output("cmake", "--preset", "test", "-B", BUILD, "-DCMAKE_UNITY_BUILD=OFF")
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    # A command is the compiler, its flags, and then -o OBJECT -c SOURCE.
    built = {Path(command["file"]): shlex.split(command["command"])[1:-4] for command in commands}
    # The module, the fuzzers and users' projects are in other builds, and borrow the flags of a test.
    folders = [BUILD / "forwarders", nanobind.include_dir(), sysconfig.get_path("include")]
    borrowed = built[Path("tests/support/support.cpp").absolute()] + [f"-isystem{folder}" for folder in folders]
    return {source: built.get(source, borrowed) for source in project_files("*.cpp")}


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def tool() -> list[str]:
    return [output("clang-tidy", "--version"), digest(Path(".clang-tidy")), digest(Path(__file__))]


def check(source: Path, flags: list[str]) -> tuple[str, list[Path]]:
    """What became of the source, and the files that it reads."""
    rule = output("c++", *flags, "-M", "-MT", "object", source).replace("\\\n", " ")
    read = [Path(name).resolve() for name in shlex.split(rule)[1:]]
    record = (
        PASSES / hashlib.sha256(repr([tool(), flags, [(path, digest(path)) for path in read]]).encode()).hexdigest()
    )
    if record.exists():
        return "passed before", read
    done = subprocess.run(["clang-tidy", "--quiet", source, "--", *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return "failed", read
    record.touch()
    return "passed", read


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    flags = flags_by_source()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, flags.keys(), flags.values()))
    read = {path for _, paths in results for path in paths}
    unread = [header for header in project_files("*.hpp") if header.resolve() not in read]
    for header in unread:
        print(f"{header}: no source includes it, so it is not checked")
    verdicts = [verdict for verdict, _ in results]
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("passed", "passed before", "failed")))
    return 1 if unread or "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
