"""Our PPO beside the peers': steps of training a second, and the return after equal steps."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from benches import programs
from benches.comparison import Effort
from benches.jobs import PPO_RECIPE, RECURRENT_PPO, STACKED_PPO, PpoJob
from benches.peers import pufferlib, stable_baselines_ppo
from benches.peers.stable_baselines import SB3, SBX
from benches.peers.trainee import Library
from benches.timing import Meter, Opener, alternate, rate_of, rounded
from benches.workers import Worker

TEST_EPISODES = 1000
# A whole number of either job's rollouts. With far fewer, no rival has learnt the task.
RETURN_STEPS = 92 * STACKED_PPO.batch_steps
RETURN_SEEDS = 1


@dataclass(frozen=True)
class Peer:
    library: Library
    workers: Mapping[str, Worker]


def peers(job: PpoJob) -> dict[str, Peer]:
    trainee = stable_baselines_ppo.trainee
    if job.ppo["memory"]:
        return {"sb3-contrib's RecurrentPPO": Peer(partial(trainee, stable_baselines_ppo.recurrent), SB3)}
    return {
        "SBX": Peer(partial(trainee, stable_baselines_ppo.sbx), SBX),
        "Stable-Baselines3": Peer(partial(trainee, stable_baselines_ppo.sb3), SB3),
        "PufferLib": Peer(pufferlib.trainee, pufferlib.WORKERS),
    }


def title(job: PpoJob) -> str:
    return f"PPO{' with a GRU' * job.ppo['memory']}, {job.num_envs:,} environments"


def train(job: PpoJob, rollouts: int, server: str, **changes: object) -> programs.Trained:
    settings = {**programs.UNTESTED, "num_envs": job.num_envs, "steps": rollouts * job.batch_steps, **changes}
    settings |= {f"env.{key}": value for key, value in job.env.items()}
    settings |= {f"ppo.{key}": value for key, value in job.ppo.items()}
    return programs.train(str(PPO_RECIPE), server, settings)


@contextlib.contextmanager
def our_speed(job: PpoJob, rollouts: int, added_ms: int = 0) -> Iterator[Meter]:
    """Each round is a whole run over TCP. Its last rollout is never learnt from, so those steps do not count."""
    steps_per_update = job.ppo["minibatch_size"] / job.ppo["epochs"]
    with programs.served_behind_link(added_ms) as address:
        yield lambda _: train(job, rollouts, address).updates_per_second * steps_per_update


@contextlib.contextmanager
def peer_speed(library: Library, job: PpoJob) -> Iterator[Meter]:
    """Staggered episodes would only slow a peer: RecurrentPPO leaves its fast path wherever an episode begins."""
    with library(job, seed=0, staggered=False) as trainee:
        # JAX compiles in these. It does so again in the second, when its arrays have their lasting types.
        for _ in range(2):
            trainee.iterate(0)
        yield rate_of(partial(trainee.iterate, 0), job.batch_steps)


def speeds_of_peers(job: PpoJob) -> dict[str, dict[str, Opener]]:
    return {
        name: {cores: worker.hosting(partial(peer_speed, peer.library, job)) for cores, worker in peer.workers.items()}
        for name, peer in peers(job).items()
    }


@contextlib.contextmanager
def our_return(job: PpoJob, rollouts: int) -> Iterator[Meter]:
    """Round n trains on seed n, and tests its last policy."""
    seeds = itertools.count(1)
    with programs.served() as server:

        def meter(_: float) -> float:
            trained = train(job, rollouts, server.address, seed=next(seeds), test_episodes=TEST_EPISODES)
            return float(trained.summary["eval_last"]["return"])

        yield meter


@contextlib.contextmanager
def peer_return(library: Library, job: PpoJob, rollouts: int) -> Iterator[Meter]:
    """As `our_return`. `evaluate` flies the episodes of a run's own test."""
    import auv_gym

    seeds = itertools.count(1)

    def meter(_: float) -> float:
        with library(job, next(seeds), staggered=True) as trainee:
            for rollout in range(rollouts):
                trainee.iterate(rollout / rollouts)
            test = auv_gym.evaluate(trainee.controller, job.env_id, episodes=TEST_EPISODES, server="", **job.env)
        return test.means["return"]

    yield meter


def returns(effort: Effort, jobs: Sequence[PpoJob] = (STACKED_PPO, RECURRENT_PPO)) -> bool:
    """Returns can be negative, so a row gives their difference in place of a ratio."""
    holds = True
    for job in jobs:
        rollouts = RETURN_STEPS // job.batch_steps
        openers: dict[str, Opener] = {"ours": partial(our_return, job, rollouts)}
        for name, peer in peers(job).items():
            openers[name] = peer.workers["one core"].hosting(partial(peer_return, peer.library, job, rollouts))
        with contextlib.ExitStack() as stack:
            meters = {name: stack.enter_context(opener()) for name, opener in openers.items()}
            figures = alternate(meters, RETURN_SEEDS, effort.seconds)
        ours = figures.pop("ours")
        for name, theirs in figures.items():
            met = ours.median >= theirs.median
            holds &= met
            print(
                f"| {title(job)}, return after {RETURN_STEPS:,} steps | {ours} | {name} | {theirs} "
                f"| {rounded(abs(ours.median - theirs.median))} {'more' if met else 'less'} "
                f"| no lower{'' if met else ', missed'} |",
                flush=True,
            )
    return holds
