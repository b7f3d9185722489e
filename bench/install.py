#!/usr/bin/env python3
"""Times the quickstart and `pip install` of the latest commit beside those of an earlier one, with no ccache.

    install.py [COMMIT]

The two are built at the same time, so both meet the same load. Install Debian's packages first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
WAYS = {"quickstart": "scripts/quickstart", "pip install": f"{sys.executable} -m venv ../$$ && ../$$/bin/pip install ."}


def start(commit: str, command: str, folder: Path) -> subprocess.Popen[bytes]:
    subprocess.run(["git", "clone", "--quiet", PROJECT, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    environment = os.environ | {"CCACHE_DISABLE": "1", "XDG_CACHE_HOME": str(folder / "cache")}
    return subprocess.Popen(command, shell=True, cwd=folder, env=environment, stdout=subprocess.DEVNULL)


def cpu_minutes(process: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{process.args!r} failed")
    return (usage.ru_utime + usage.ru_stime) / 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commit", nargs="?", default="0ad728c", help="the earlier commit (default: release 0.1)")
    earlier = parser.parse_args().commit
    for name, command in WAYS.items():
        with tempfile.TemporaryDirectory() as scratch:
            builds = [start(commit, command, Path(scratch, commit)) for commit in (earlier, "HEAD")]
            before, now = map(cpu_minutes, builds)
        print(f"{name}: {now:.1f} CPU minutes, which is {now / before:.2f} of {earlier}'s {before:.1f}", flush=True)


if __name__ == "__main__":
    main()
