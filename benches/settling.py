"""Seconds of training until a policy first settles within 12 s on AuvDepth-v0. Round n of each rival uses seed n.

The peers get the settings of the recipe `depth`, as far as they have them. Their clocks stop for imports, compilation
and the checks of their policies. Ours does not.
"""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
import tomllib

from benches import programs
from benches.jobs import EQUAL_TD3, PAPER_DDPG
from benches.peers import inputs, rltools, stable_baselines
from benches.timing import Meter

ENV_ID = "auv_gym:AuvDepth-v0"
SETTLING_S = 12
EPISODE_STEPS = 1000
RECIPE = tomllib.loads((programs.RELEASE.parents[1] / "agents/recipes/depth.toml").read_text())
CHECK_STEPS = 2500
DDPG = RECIPE["ddpg"]

Policy = Callable[[Any], Any]


@contextlib.contextmanager
def ours() -> Iterator[Meter]:
    """The recipe over TCP, validated on the task's default episode."""
    default_episode = {"target_depth": 5, "target_schedule": None, "max_episode_steps": EPISODE_STEPS}
    settings = {**programs.UNTESTED, "validation.period_steps": CHECK_STEPS}
    settings |= {f"validation.env.{key}": value for key, value in default_episode.items()}
    seeds = itertools.count(1)
    with programs.served() as server:

        def meter(_: float) -> float:
            rows = programs.train("depth", server.address, {**settings, "seed": next(seeds)}).validations
            return next((float(row["wall_s"]) for row in rows if float(row["settling_s"]) <= SETTLING_S), math.inf)

        yield meter


def input_scaling() -> Callable[[Any], Any]:
    with gymnasium.make(ENV_ID, server="") as env:
        return inputs.scaling(env.get_wrapper_attr("task"))


def settles(policy: Policy) -> bool:
    """As the metric `settling_s` has it: the error stays inside the band from then on."""
    with gymnasium.make(ENV_ID, server="") as env:
        config = env.get_wrapper_attr("task")["config"]
        observation, _ = env.reset(seed=0)
        for step in range(1, EPISODE_STEPS + 1):
            observation, _, _, _, info = env.step(policy(observation))
            if step * config["step_seconds"] > SETTLING_S + 1e-9 and abs(info["depth_error"]) > config["band"]:
                return False
    return True


def seconds_to_settle(train: Callable[[], object], policy: Policy) -> float:
    """`train` takes `CHECK_STEPS` steps."""
    spent = 0.0
    for _ in range(RECIPE["steps"] // CHECK_STEPS):
        began = time.perf_counter()
        train()
        spent += time.perf_counter() - began
        if settles(policy):
            return spent
    return math.inf


@contextlib.contextmanager
def sbx_ddpg(updates_in_call: int = 50) -> Iterator[Meter]:
    """It has all of the recipe but Huber's loss and the penalty before the tanh. Rates and noise do not fade."""
    import sbx
    from auv_gym.sb3 import VecEnv
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

    from benches.peers.sb3_wrappers import Scaled

    scaled, seeds, num_envs = input_scaling(), itertools.count(1), RECIPE["num_envs"]

    def meter(_: float) -> float:
        noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.full(1, DDPG["noise_sigma"]), DDPG["noise_theta"], dt=1)
        model = sbx.DDPG(
            "MlpPolicy",
            Scaled(VecEnv("AuvDepth-v0", num_envs, server="", **RECIPE["training_env"]), DDPG["reward_scale"]),
            learning_rate=DDPG["actor_rate"],
            qf_learning_rate=DDPG["critic_rate"],
            buffer_size=DDPG["replay_capacity"],
            learning_starts=DDPG["learning_starts"],
            batch_size=PAPER_DDPG.batch_size,
            gamma=DDPG["gamma"],
            n_steps=DDPG["n_step"],
            train_freq=updates_in_call // num_envs,
            gradient_steps=updates_in_call,
            action_noise=noise,
            policy_kwargs={"net_arch": stable_baselines.architecture(PAPER_DDPG)},
            seed=next(seeds),
        )
        model.set_logger(Logger(None, []))
        # JAX compiles in the first updates, so the steps up to there are a gift.
        model.learn(DDPG["learning_starts"] + 2 * updates_in_call, log_interval=None)
        return seconds_to_settle(
            lambda: model.learn(CHECK_STEPS, log_interval=None, reset_num_timesteps=False),
            lambda observation: model.predict(scaled(observation), deterministic=True)[0],
        )

    yield meter


@contextlib.contextmanager
def rltools_td3() -> Iterator[Meter]:
    """It has no DDPG, n-step returns or correlated noise, and one rate and one size for all networks."""
    scaled, seeds = input_scaling(), itertools.count(1)
    seed = 0

    class Scaled(gymnasium.Wrapper[Any, Any, Any, Any]):
        def __init__(self) -> None:
            super().__init__(gymnasium.make(ENV_ID, server="", disable_env_checker=True, **RECIPE["training_env"]))
            self.env.reset(seed=seed)

        def reset(self, **arguments: Any) -> Any:
            return scaled(self.env.reset(**arguments)[0]), {}

        def step(self, action: Any) -> Any:
            observation, reward, terminated, truncated, info = self.env.step(action)
            return scaled(observation), float(reward) * DDPG["reward_scale"], terminated, truncated, info

    module = rltools.compiled(
        "depth",
        Scaled,
        EQUAL_TD3,
        replay_capacity=DDPG["replay_capacity"],
        GAMMA=DDPG["gamma"],
        OPTIMIZER_ALPHA=DDPG["critic_rate"],
        EXPLORATION_NOISE=DDPG["noise_sigma"],
        N_WARMUP_STEPS=DDPG["learning_starts"],
    )

    def meter(_: float) -> float:
        nonlocal seed
        state = module.State(seed := next(seeds))
        return seconds_to_settle(
            lambda: [state.step() for _ in range(CHECK_STEPS)], lambda observation: state.action(scaled(observation))
        )

    yield meter
