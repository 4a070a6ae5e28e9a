"""The training jobs that every rival is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomllib

REPLAY_CAPACITY = 100_000
PPO_RECIPE = Path(__file__).with_name("ppo.toml")
_PPO = tomllib.loads(PPO_RECIPE.read_text())


@dataclass(frozen=True)
class Job:
    """One update for each environment step. DQN's network is `critic`."""

    algorithm: Literal["DDPG", "TD3", "DQN"]
    actor: tuple[int, ...]
    critic: tuple[int, ...]
    batch_size: int

    @property
    def env_id(self) -> str:
        return "AuvSonar-v0" if self.algorithm == "DQN" else "AuvDepth-v0"


PAPER_DDPG = Job("DDPG", (16, 16, 16), (32, 32, 32, 32), 64)
PAPER_TD3 = Job("TD3", PAPER_DDPG.actor, PAPER_DDPG.critic, 64)
# RLtools gives its critics the actor's sizes whatever it is told, so only equal networks are the same work for both.
EQUAL_TD3 = Job("TD3", PAPER_DDPG.critic, PAPER_DDPG.critic, 64)
WIDER_TD3 = Job("TD3", (64, 64), (64, 64), 100)
LARGE_DDPG = Job("DDPG", (256, 256), (256, 256), 256)
THESIS_DQN = Job("DQN", (), (32, 32), 32)


@dataclass(frozen=True)
class PpoJob:
    """`env` and `ppo` are the tables of a recipe."""

    env: Mapping[str, Any]
    ppo: Mapping[str, Any]
    env_id: str = _PPO["env_id"]
    num_envs: int = _PPO["num_envs"]

    @property
    def batch_steps(self) -> int:
        """The steps of all environments in one rollout."""
        return int(self.num_envs * self.ppo["rollout_steps"])

    def rate(self, progress: float) -> float:
        return float(self.ppo["rate"] * (1 - progress * (1 - self.ppo["final_rate_fraction"])))

    def noise_sigma(self, progress: float) -> float:
        return float(self.ppo["noise_sigma"] * (1 - progress * (1 - self.ppo["final_noise_fraction"])))


STACKED_PPO = PpoJob({"history": 4, "action_history": 6}, _PPO["ppo"])
RECURRENT_PPO = PpoJob({}, _PPO["ppo"] | {"memory": True, "actor_hidden": [64], "rollout_steps": 32})
