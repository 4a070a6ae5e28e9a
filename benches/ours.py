"""The installed auv_gym, called as users call it."""

import contextlib
import socket
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import gymnasium

from benches.timing import Work


@contextlib.contextmanager
def served() -> Iterator[str]:
    """The package's auv-server in a process of its own, on loopback. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = Path(sysconfig.get_path("scripts")) / "auv-server"
    with subprocess.Popen([command, "--listen", address, "--log-level", "warn"]) as server:
        try:
            yield address
        finally:
            server.kill()


@contextlib.contextmanager
def single_steps(env_id: str, server: str) -> Iterator[Work]:
    """One environment inside the wrappers that `gymnasium.make` adds. Resets are timed and not counted."""
    with gymnasium.make(f"auv_gym:{env_id}", server=server) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        action = env.action_space.sample()

        def step() -> None:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

        yield Work(step)
