"""Runs a sweep's tasks on a Dask cluster. It is built into the program, which starts it as

    python -c THIS SCHEDULER FOLDER PROGRAM

and reads a line for each task as it ends: its number and its result. A line that starts with "error" ends the sweep.
"""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

CONNECT_SECONDS = 15


def failure(why: str) -> str:
    """A result that is not the point's own fault, so that the next sweep tries it again."""
    return json.dumps({"error": why, "transient": True, "figures": {}})


def run_point(task: str, files: dict[str, bytes], senders_program: str) -> str:
    """On a worker. Each point has a process of its own, since SystemC runs one simulation at a time."""
    names = [os.environ.get("TILECAST"), str(Path(sys.executable).with_name("tilecast")), "tilecast"]
    if Path(senders_program).name == "tilecast":
        names.append(senders_program)
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if program is None:
        return failure("a worker has no tilecast; install it there, or set TILECAST to the program")
    with tempfile.TemporaryDirectory(prefix="tilecast-") as folder:
        for name, content in (files | {"task": task.encode()}).items():
            Path(folder, name).write_bytes(content)
        done = subprocess.run([program, "point", Path(folder, "task")], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return failure(f"its process ended with status {done.returncode} {done.stderr.strip()}")
    return done.stdout.strip()


def run_tasks(scheduler: str, folder: Path, program: str) -> None:
    from distributed import Client, KilledWorker, as_completed

    logging.disable(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    with Client(scheduler, timeout=CONNECT_SECONDS) as client:
        if not client.scheduler_info()["workers"]:
            print("tilecast: waiting for the cluster's first worker", file=sys.stderr)
        tasks = (folder / "tasks").read_text(encoding="utf-8").split("\n")[:-1]
        names = [json.loads(task)["files"] for task in tasks]
        # As a task, a file stays with the scheduler too. Scattered, it would be lost with the worker that held it.
        files = {name: client.submit(bytes, (folder / name).read_bytes()) for name in set().union(*names)}
        numbers = {
            client.submit(run_point, task, {name: files[name] for name in own}, program, pure=False): number
            for number, (task, own) in enumerate(zip(tasks, names, strict=True))
        }
        for future in as_completed(numbers):
            try:
                line = future.result()
            except (KilledWorker, OSError) as cause:
                line = failure(f"on the cluster: {cause}")
            print(numbers[future], line, flush=True)


def main() -> None:
    try:
        run_tasks(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
    except ImportError as cause:
        print(f"error {sys.executable}: {cause}; pip install 'dask[distributed]', or set TILECAST_PYTHON")
    except Exception as cause:
        print("error", type(cause).__name__ + ":", " ".join(str(cause).split()), "; finished points are kept")


if __name__ == "__main__":
    main()
