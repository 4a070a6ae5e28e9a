"""Spreads the runs of `auv-agent sweep` over a Ray cluster. It takes that command's arguments.

Each node needs auv-agent on its PATH, but no shared disk and none of your files: a run's recipe holds them all.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import ray


@ray.remote(num_cpus=1)
def train(recipe: str) -> dict[str, bytes]:
    """Trains one run on this node, and returns its files."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "recipe.toml").write_text(recipe, encoding="utf-8")
        command = ["auv-agent", "train", "recipe.toml", "--out", "run"]
        training = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if training.returncode != 0:
            raise RuntimeError(training.stderr)
        return {path.name: path.read_bytes() for path in Path(scratch, "run").iterdir()}


def store(folder: Path, files: dict[str, bytes]) -> None:
    """The folder appears whole or not at all, so a sweep that is stopped can go on."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "run")
        partial.mkdir()
        for name, content in files.items():
            (partial / name).write_bytes(content)
        partial.rename(folder)


sweep = ["auv-agent", "sweep", *sys.argv[1:]]
plan = json.loads(subprocess.run([*sweep, "--plan"], stdout=subprocess.PIPE, check=True).stdout)

# Joins the cluster in RAY_ADDRESS, or else starts one here.
ray.init()
folders = {train.remote(run["recipe"]): Path(run["folder"]) for run in plan["runs"]}
while folders:
    (task,), _ = ray.wait(list(folders))
    folder = folders.pop(task)
    try:
        store(folder, ray.get(task))
        print(f"{folder}: finished")
    except ray.exceptions.RayError as error:
        print(f"{folder}: failed, and will be tried on this machine\n{error}", file=sys.stderr)

# It finds the runs finished, and writes the report.
sys.exit(subprocess.run(sweep).returncode)
