"""What `auv-agent train` does to its environments, so that the peers can have it too."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

STAGGERED_GROUPS = 64


def scaling(task: Mapping[str, Any]) -> Callable[[Any], Any]:
    """From observations to a network's inputs."""
    scales = np.array([part["scale"] for part in task["observations"]], np.float32)
    return lambda observation: np.arcsinh(observation / scales)


def staggered_restarts(task: Mapping[str, Any], num_envs: int) -> Iterator[NDArray[np.bool_]]:
    """Which environments restart after the first step, the second and so on, so that their episodes are out of step."""
    time_limit = task["config"]["max_episode_steps"]
    due = np.arange(num_envs) % STAGGERED_GROUPS * time_limit // STAGGERED_GROUPS
    return (due == steps for steps in range(1, time_limit))
