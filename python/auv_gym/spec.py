"""What each environment is: its spaces, with names and units, and its config."""

import os
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from auv_gym import _native


class Component(TypedDict):
    """One number of an observation, an action or a start state."""

    name: str
    unit: str
    low: float
    high: float
    scale: float
    """A size that matters in ordinary flight. Dividing by it gives a network an input of about 1."""
    role: str | None
    """A `Role` of gym.proto in lower case, such as "tracked_error" or "beam"."""
    meaning: str
    """Which way is positive, and for an action what 1 does."""


class Spec(TypedDict):
    """One id under one config."""

    id: str
    description: str
    observations: list[Component]
    actions: list[Component]
    """Empty where actions are discrete."""
    choices: list[str]
    """What each discrete action does."""
    start_state: list[Component]
    config: dict[str, Any]
    step_seconds: float


def list_environments(server: str | None = None) -> list[Spec]:
    """Every environment, under its default config. `server` is as for `Env`."""
    return _native.list_environments(address(server))


def address(server: str | None) -> str:
    """Empty for this process."""
    return os.environ.get("AUV_SERVER", "") if server is None else server


def observation_space(spec: Spec) -> spaces.Space[Any]:
    return _box(spec["observations"])


def action_space(spec: Spec) -> spaces.Space[Any]:
    return spaces.Discrete(len(spec["choices"])) if spec["choices"] else _box(spec["actions"])


def _box(components: list[Component]) -> spaces.Space[Any]:
    low, high = np.array([(component["low"], component["high"]) for component in components], np.float32).T
    return spaces.Box(low, high)
