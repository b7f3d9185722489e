"""Holds each folder's includes to the table in docs/code.md. Run it from the project's root."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BELOW_MAPPER = {"ir", "kernels", "ops", "arch", "program"}
STEPS = {f"mapper/{step}" for step in ("operator_parser", "graph_shaper", "tile_mapper", "noc_mapper")}

# Every folder may include support/ too.
MAY_INCLUDE: dict[str, set[str]] = {
    "support": set(),
    "ir": set(),
    "kernels": {"ir"},
    "ops": {"ir", "kernels"},
    "arch": {"ir"},
    "program": {"ir", "arch"},
    **dict.fromkeys(STEPS, BELOW_MAPPER),
    "mapper/search": BELOW_MAPPER | STEPS,
    "frontend": {"ir", "ops", "mapper/operator_parser", "mapper/graph_shaper"},
    "sim": {"ir", "kernels", "arch", "program"},
    "report": {"ir", "arch", "program", "sim/network/traffic_types.hpp"},
    "driver": BELOW_MAPPER | STEPS | {"mapper/search", "frontend", "sim", "report"},
    "explore": {"ir", "arch", "program", "frontend", "report", "driver"},
    "cli": {"driver"},
    "python": {"driver"},
}

# A library whose headers start with the key may be included only by that folder.
CONFINED = {"onnx/": "frontend", "google/protobuf": "frontend", "systemc": "sim", "tlm": "sim", "CLI/": "cli"}


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[: 2 if path.startswith("mapper/") else 1])


def faults_in(path: Path) -> Iterator[str]:
    folder = folder_of(path.as_posix())
    for bracket, header in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', path.read_text(), re.MULTILINE):
        if bracket == '"':
            known = MAY_INCLUDE.get(folder, set()) | {folder, "support"}
            allowed = (header in known or folder_of(header) in known) and ".." not in header
        else:
            allowed = all(folder == owner for start, owner in CONFINED.items() if header.startswith(start))
        if not allowed:
            yield f"{path}: {folder}/ may not include {header}"


def main() -> int:
    tops = sorted({folder.split("/")[0] for folder in MAY_INCLUDE})
    sources = [path for top in tops for path in sorted(Path(top).rglob("*.[ch]pp"))]
    faults = [fault for path in sources for fault in faults_in(path)]
    print(*faults, f"{len(sources)} files, {len(faults)} forbidden includes", sep="\n")
    return 1 if faults or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
