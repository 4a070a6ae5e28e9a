"""Meters of the installed auv_gym and the release binaries."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import auv_gym
import gymnasium
import numpy as np

from benches import programs
from benches.jobs import REPLAY_CAPACITY, Job
from benches.programs import AGENT, EXAMPLES, UNTESTED, Settings, served
from benches.timing import Meter, rate_of

ROUND_TRIPS = EXAMPLES / "round_trips"
# Actions are drawn beforehand and taken in turn, by the peers too.
ACTION_SETS = 61
EPISODES = 1000


def random_actions(space: Any) -> Iterator[Any]:
    space.seed(0)
    return itertools.cycle([space.sample() for _ in range(ACTION_SETS)])


@contextlib.contextmanager
def single_steps(env_id: str) -> Iterator[Meter]:
    """One environment over TCP, inside the wrappers that `gymnasium.make` adds. Resets are timed and not counted."""
    with served() as server, gymnasium.make(f"auv_gym:{env_id}", server=server.address) as env:
        env.reset(seed=0)
        actions = random_actions(env.action_space)

        def step() -> None:
            _, _, terminated, truncated, _ = env.step(next(actions))
            if terminated or truncated:
                env.reset()

        yield rate_of(step)


@contextlib.contextmanager
def steps_at(server: str, env_id: str, num_envs: int, **config: Any) -> Iterator[Meter]:
    with contextlib.closing(gymnasium.make_vec(f"auv_gym:{env_id}", num_envs, server=server, **config)) as envs:
        envs.reset(seed=0)
        actions = random_actions(envs.action_space)
        yield rate_of(lambda: envs.step(next(actions)), num_envs)


@contextlib.contextmanager
def vector_steps(env_id: str, num_envs: int, tcp: bool, **config: Any) -> Iterator[Meter]:
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(served()).address if tcp else ""
        yield stack.enter_context(steps_at(server, env_id, num_envs, **config))


def numpy_controller(observations: Any) -> Any:
    """About the cheapest that holds a depth, which leaves the evaluator's own cost in plain view."""
    return 3 * (observations[:, 1] + np.clip(0.4 * observations[:, 0], -0.7, 0.7)) + 4 * observations[:, 4]


@contextlib.contextmanager
def evaluations(env_id: str) -> Iterator[Meter]:
    """Episodes a second, in process."""
    yield rate_of(lambda: auv_gym.evaluate(numpy_controller, env_id, episodes=EPISODES, server=""), EPISODES)


@contextlib.contextmanager
def bare_loops(env_id: str) -> Iterator[Meter]:
    """The same work with no metric at all."""
    with contextlib.closing(gymnasium.make_vec(f"auv_gym:{env_id}", EPISODES, server="")) as envs:

        def fly() -> None:
            observations, _ = envs.reset(seed=0)
            for _ in range(envs.task["config"]["max_episode_steps"]):
                observations = envs.step(numpy_controller(observations))[0]

        yield rate_of(fly, EPISODES)


@contextlib.contextmanager
def round_trips(kind: str, clients: int = 1) -> Iterator[Meter]:
    """From Rust. The kinds are those of the example `round_trips`."""
    with served(command=(ROUND_TRIPS, "serve-empty")) if kind == "empty" else served() as server:
        yield lambda seconds: float(programs.run(ROUND_TRIPS, "time", kind, server.address, seconds, clients))


def recipe_for(job: Job, num_envs: int) -> tuple[str, Settings]:
    common = {**UNTESTED, "env_id": job.env_id, "num_envs": num_envs, "episodes": "null"}
    memory = {"batch_size": job.batch_size, "learning_starts": job.batch_size, "replay_capacity": REPLAY_CAPACITY}
    learner: dict[str, object]
    if job.algorithm == "DQN":
        recipe, table = "sonar-ten-paper", "dqn"
        common["keep_policies_after"] = []
        learner = {"hidden": job.critic, "replay": "uniform", "rate": 0.001}
    else:
        recipe, table = "depth-paper", "ddpg"
        learner = {"actor_hidden": job.actor, "critic_hidden": job.critic}
    if job.algorithm == "TD3":
        learner |= {"twin_critics": True, "target_noise": 0.2, "actor_period_updates": 2}
    return recipe, common | {f"{table}.{key}": value for key, value in (memory | learner).items()}


@contextlib.contextmanager
def training(job: Job, num_envs: int, plain: bool = False) -> Iterator[Meter]:
    """Each round is a whole run of `auv-agent train` over TCP, whose length follows from the rate of the last."""
    recipe, settings = recipe_for(job, num_envs)
    command = (EXAMPLES / "train_plain",) if plain else (AGENT, "train")
    rate = 1000.0
    with served() as server:

        def meter(seconds: float) -> float:
            nonlocal rate
            steps = job.batch_size + 2 * num_envs + round(rate * seconds)
            rate = programs.train(recipe, server.address, {**settings, "steps": steps}, command).updates_per_second
            return rate

        meter(0.1)
        yield meter
