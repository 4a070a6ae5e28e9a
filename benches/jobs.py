"""The training jobs that every rival is given."""

from dataclasses import dataclass
from typing import Literal

REPLAY_CAPACITY = 100_000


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
