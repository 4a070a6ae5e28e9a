import os
import re
import signal
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import time
from pathlib import Path

import auv_gym
import numpy as np

ROOT = Path(__file__).parents[2]
IDS = [spec["id"] for spec in auv_gym.list_environments(server="")]
SERVER_COMMAND = Path(sysconfig.get_path("scripts")) / "auv-server"


class Server:
    """The package's own auv-server command."""

    def __init__(self, *arguments, listen="127.0.0.1:0"):
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen([SERVER_COMMAND, "--listen", listen, *arguments], stderr=self.log)

    def __enter__(self):
        deadline = time.monotonic() + 60
        while not (found := re.search(r"listening on (\S+)\s", self.output())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"the server did not start: {self.output()}")
            time.sleep(0.01)
        self.address = found[1]
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.log.close()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def output(self):
        return Path(self.log.name).read_text()


def run_python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result


def run_script(source, *arguments):
    return run_python("-c", textwrap.dedent(source), *arguments)


def assert_same(ours, theirs):
    """Equal to the bit, with the same types, dtypes, shapes and keys all the way down."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for key in ours:
            assert_same(ours[key], theirs[key])
    elif isinstance(ours, np.ndarray) and ours.dtype != object:
        np.testing.assert_array_equal(ours, theirs, strict=True)
    elif isinstance(ours, tuple | list | np.ndarray):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        assert ours == theirs


def arrays_in(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [value]
    if isinstance(value, dict | tuple | list | np.ndarray):
        return [array for part in (value.values() if isinstance(value, dict) else value) for array in arrays_in(part)]
    return []


def assert_fresh(*results):
    arrays = arrays_in(results)
    assert arrays and all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(one, other) for index, one in enumerate(arrays) for other in arrays[:index])


def varied(env_id):
    """A config under which seeds matter, and episodes soon end in every way that the task has."""
    if env_id == "AuvDepth-v0":
        return {"max_episode_steps": 17, "start_noise": 1.0, "target_depth": [2.0, 9.0]}
    if env_id in ("AuvSonarSea-v0", "AuvTraffic-v0"):
        return {"max_episode_steps": 17, "step_seconds": 2.0}
    if env_id.startswith("AuvSonar"):
        return {"max_episode_steps": 17, "speed": 4.0}
    return {"max_episode_steps": 17}
