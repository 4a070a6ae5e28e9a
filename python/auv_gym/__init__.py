"""Simulated underwater vehicles as Gymnasium environments. Importing the package registers them.

env = gymnasium.make("auv_gym:AuvDepth-v0")                       # in this process
env = gymnasium.make("auv_gym:AuvDepth-v0", server="host:50051")  # on a server
result = auv_gym.evaluate(controller, "AuvDepthSea-v0")           # any controller, on the test episodes
"""

from importlib import import_module
from types import ModuleType

import gymnasium

from auv_gym import _native
from auv_gym.env import Env
from auv_gym.errors import (
    AuthenticationError,
    ClosedError,
    Error,
    ForkedError,
    InvalidArgumentError,
    LimitError,
    ResetNeededError,
    ServerLostError,
    ServerUnreachableError,
    SimulationError,
    UnknownKeyError,
)
from auv_gym.evaluation import compare, evaluate
from auv_gym.loaded import LoadedController, load
from auv_gym.results import Comparison, Estimate, Evaluation
from auv_gym.spec import list_environments
from auv_gym.vector import VectorEnv

__version__ = _native.VERSION
__all__ = [
    "AuthenticationError",
    "ClosedError",
    "Comparison",
    "Env",
    "Error",
    "Estimate",
    "Evaluation",
    "ForkedError",
    "InvalidArgumentError",
    "LimitError",
    "LoadedController",
    "ResetNeededError",
    "ServerLostError",
    "ServerUnreachableError",
    "SimulationError",
    "UnknownKeyError",
    "VectorEnv",
    "compare",
    "evaluate",
    "list_environments",
    "load",
]


def __getattr__(name: str) -> ModuleType:
    # On first use, because it imports PyTorch.
    if name == "sb3":
        return import_module("auv_gym.sb3")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


for _spec in list_environments(server=""):
    gymnasium.register(
        _spec["id"],
        entry_point="auv_gym:Env",
        vector_entry_point="auv_gym:VectorEnv",
        max_episode_steps=_spec["config"]["max_episode_steps"],
        kwargs={"env_id": _spec["id"]},
    )
