"""Runs auv-agent as a user does."""

import csv
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import tomllib

BINARIES = Path(__file__).parents[1] / "target/release"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("AUV_")}
SHORT_PPO = {"steps": 8000, "num_envs": 16, "ppo.rollout_steps": 32, "ppo.minibatch_size": 256}
SHORT_PPO |= {"validation.episodes": 2, "env.max_episode_steps": 100}
SHORT = {
    "depth": {"steps": 4000, "ddpg.learning_starts": 500, "validation.episodes": 2, "env.max_episode_steps": 100},
    "sonar": {"steps": 4000, "dqn.learning_starts": 500, "validation.episodes": 8, "env.max_episode_steps": 150},
    "depth-sea": {**SHORT_PPO, "env.target_change_seconds": 5},
    "traffic": SHORT_PPO,
}


def short(recipe, **changes):
    """The arguments for a recipe that is cut to a fraction of a second. A double underscore stands for a dot."""
    keys = {**SHORT[recipe], "validation.period_steps": 1000, "test_episodes": 5, "wide_test.episodes": 5}
    keys.update({key.replace("__", "."): value for key, value in changes.items()})
    return [recipe, *(f"--set={key}={value}" for key, value in keys.items())]


def brief(recipe):
    """The options that cut any built-in recipe, or any file of one, to a few hundred updates."""
    path = recipe if isinstance(recipe, Path) else Path(__file__).parents[1] / f"agents/recipes/{recipe}.toml"
    algorithm = tomllib.loads(path.read_text())["algorithm"]
    keys = {"steps": 12000, "test_episodes": 1, "wide_test": "null"}
    keys |= {"validation.episodes": 1, "validation.period_steps": 12000}
    if algorithm == "ppo":
        keys |= {"num_envs": 16, "ppo.minibatch_size": 256}
    else:
        keys[f"{algorithm}.learning_starts"] = 10000
    return [f"--set={key}={value}" for key, value in keys.items()]


def start(*arguments, **options):
    options = {"env": ENVIRONMENT, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([BINARIES / "auv-agent", *map(str, arguments)], **options)


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output, errors


def agent(*arguments, **options):
    return finish(start(*arguments, **options))[0]


def refusal(*arguments, status=1, **options):
    return finish(start(*arguments, **options), status)[1]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


@contextmanager
def server(listen="127.0.0.1:0", *flags):
    with NamedTemporaryFile("r") as log, open(log.name, "w") as sink:
        process = subprocess.Popen([BINARIES / "auv-server", "--listen", listen, *flags], stderr=sink, env=ENVIRONMENT)
        try:
            process.address = wait_for(lambda: re.search(r"listening on (\S+)\s", Path(log.name).read_text()))[1]
            yield process
        finally:
            process.kill()
            process.wait()


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def summary(run):
    return json.loads((run / "summary.json").read_text())


def result(run):
    """All that a run leaves, but for its timings."""
    return {
        "files": [(run / name).read_bytes() for name in ("policy.safetensors", "last-policy.safetensors")],
        "episodes": rows(run / "episodes.csv"),
        "validation": [{**row, "wall_s": None} for row in rows(run / "validation.csv")],
        "summary": {**summary(run), "wall_s": None, "train_s": None},
    }


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
