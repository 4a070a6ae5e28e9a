"""Our release binaries, run as users run them."""

import contextlib
import csv
import json
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RELEASE = Path(__file__).parents[1] / "target/release"
AGENT, SERVER, EXAMPLES = RELEASE / "auv-agent", RELEASE / "auv-server", RELEASE / "examples"

Settings = Mapping[str, object]
# For runs that time something other than validation and the final test.
UNTESTED: Settings = {
    "validation.period_steps": 10**12,
    "validation.episodes": 1,
    "test_episodes": 1,
    "wide_test": None,
}


def run(*command: object, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(f"{done.args} failed:\n{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def started(*command: object, **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@dataclass(frozen=True)
class Served:
    address: str
    pid: int


@contextlib.contextmanager
def served(*options: object, command: tuple[object, ...] = (SERVER, "--log-level", "warn")) -> Iterator[Served]:
    """A server in a process of its own, on TCP on loopback. Its clients wait until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with started(*command, *options, "--listen", address) as server:
        yield Served(address, server.pid)


@contextlib.contextmanager
def served_behind_link(added_ms: int) -> Iterator[str]:
    """The address of a server to which each round trip takes this much longer."""
    with served() as server:
        run(SERVER, "check", "--server", server.address)
        if not added_ms:
            yield server.address
            return
        with served(command=(EXAMPLES / "delay", "--server", server.address, "--milliseconds", added_ms)) as proxy:
            yield proxy.address


def set_options(settings: Settings) -> list[str]:
    return [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


@dataclass(frozen=True)
class Trained:
    summary: dict[str, Any]
    validations: list[dict[str, str]]

    @property
    def updates_per_second(self) -> float:
        return float(self.summary["updates"] / self.summary["train_s"])


def train(recipe: str, server: str, settings: Settings, command: tuple[object, ...] = (AGENT, "train")) -> Trained:
    with tempfile.TemporaryDirectory() as out:
        run(*command, recipe, "--server", server, "--out", out, *set_options(settings))
        validations = csv.DictReader(Path(out, "validation.csv").read_text().splitlines())
        return Trained(json.loads(Path(out, "summary.json").read_text()), list(validations))
