"""The rows of the side-by-side table, in groups that share their rounds."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from benches import long_runs, ours, ppo, settling
from benches.comparison import Comparison, Effort, Target
from benches.jobs import (
    EQUAL_TD3,
    LARGE_DDPG,
    PAPER_DDPG,
    PAPER_TD3,
    RECURRENT_PPO,
    STACKED_PPO,
    THESIS_DQN,
    WIDER_TD3,
    Job,
    PpoJob,
)
from benches.peers import dm_env_rpc, envpool, rltools, stable_baselines
from benches.timing import Meter, Opener

SB3 = "Stable-Baselines3"


def against(
    unit: str, peer: str, settings: Mapping[str, Opener], rows: Mapping[str, tuple[Opener, float]]
) -> Comparison:
    """Several of ours, each with its target, beside one peer."""
    targets = [Target(name, peer, ratio) for name, (_, ratio) in rows.items()]
    return Comparison(unit, {name: opener for name, (opener, _) in rows.items()}, {peer: settings}, targets)


def pool_row(env_id: str, tcp: bool, ratio: float, **config: str) -> dict[str, tuple[Opener, float]]:
    name = " with ".join(f"`{part}`" for part in [env_id, *config.values()])
    meter = partial(ours.vector_steps, env_id, 1024, tcp, **config)
    return {f"1,024 of {name}, {'over TCP' if tcp else 'in process'}": (meter, ratio)}


def pools(peer_task: str, each_row: list[dict[str, tuple[Opener, float]]]) -> Comparison:
    rows = {name: row for one in each_row for name, row in one.items()}
    return against("steps/s", f"EnvPool's {peer_task}", envpool.settings(f"{peer_task}-v1"), rows)


def paper_pools() -> Comparison:
    ids = ["AuvDepth-v0", "AuvSonar-v0"]
    return pools("Pendulum", [pool_row(env_id, tcp, 5 if tcp else 10) for tcp in (True, False) for env_id in ids])


def sea_pools() -> Comparison:
    targets = {"AuvStation-v0": 2, "AuvTrack-v0": 2}
    targets |= {"AuvDepthSea-v0": 2, "AuvTerrain-v0": 2, "AuvSonarSea-v0": 2, "AuvNavigate3d-v0": 1}
    rows = [pool_row(env_id, True, ratio) for env_id, ratio in targets.items()]
    rows += [pool_row(env_id, True, 2) for env_id in ["AuvPath-v0", "AuvDock-v0"]]
    return pools("Acrobot", [*rows, pool_row("AuvFree-v0", True, 2, vehicle="bluerov2-heavy")])


def one_from_python() -> Comparison:
    rows = {
        f"one `{env_id}` from Python, over TCP": (partial(ours.single_steps, env_id), 12)
        for env_id in ["AuvDepth-v0", "AuvSonar-v0"]
    }
    return against("steps/s", "dm-env-rpc, doing nothing", {"": dm_env_rpc.single_steps}, rows)


def one_from_rust() -> Comparison:
    row = {"one `AuvDepth-v0` from Rust, over TCP": (partial(ours.round_trips, "stream"), 0.9)}
    return against("steps/s", "an empty tonic stream", {"": partial(ours.round_trips, "empty")}, row)


def evaluation(env_id: str) -> Comparison:
    row = {f"`auv_gym.evaluate` of a NumPy function on `{env_id}`": (partial(ours.evaluations, env_id), 0.667)}
    return against("episodes/s", "a bare loop over the vector environment", {"": partial(ours.bare_loops, env_id)}, row)


def training(title: str, job: Job, num_envs: int, targets: dict[str, float | None]) -> Comparison:
    name = f"{title}, {num_envs} environment{'s' * (num_envs > 1)}"
    settings = {"SBX": stable_baselines.sbx_settings, SB3: stable_baselines.sb3_settings}
    peers = {peer: settings[peer](job, num_envs) for peer in targets}
    aims = [Target(name, peer, ratio) for peer, ratio in targets.items()]
    return Comparison("updates/s", {name: partial(ours.training, job, num_envs)}, peers, aims)


def td3(title: str, job: Job) -> Comparison:
    many, one, peer = f"{title}, 64 environments", f"{title}, 1 environment", "RLtools"
    meters = {many: partial(ours.training, job, 64), one: partial(ours.training, job, 1)}
    return Comparison(
        "updates/s", meters, {peer: rltools.settings(job)}, [Target(many, peer, 1), Target(one, peer, None)]
    )


def plain() -> Comparison:
    row = {"DDPG, paper's sizes, 64 environments": (partial(ours.training, PAPER_DDPG, 64), 5)}
    peer = {"": partial(ours.training, PAPER_DDPG, 64, plain=True)}
    return against("updates/s", "our learner on burn's `Linear` and `Adam`", peer, row)


def settle() -> Comparison:
    name = "training until the depth settles within 12 s"
    peers = {
        "SBX": {"DDPG": stable_baselines.SBX["one core"].hosting(settling.sbx_ddpg)},
        "RLtools": {"TD3": list(rltools.workers().values())[-1].hosting(settling.rltools_td3)},
    }
    targets = [Target(name, peer, 3) for peer in peers]
    return Comparison("s", {name: settling.ours}, peers, targets, whole_runs=True, smaller_is_better=True)


def ppo_speed(job: PpoJob, ratio: float) -> Comparison:
    name, peers = ppo.title(job), ppo.speeds_of_peers(job)
    targets = [Target(name, peer, ratio) for peer in peers]
    return Comparison("steps/s", {name: partial(ppo.our_speed, job, rollouts=60)}, peers, targets)


def slow_link(title: str, unit: str, opener: Callable[..., AbstractContextManager[Meter]], effort: Effort) -> bool:
    row = {f"{title}, 2 ms added to each round trip": (partial(opener, added_ms=2), 0.8)}
    comparison = against(unit, "itself on loopback", {"": partial(opener, added_ms=0)}, row)
    return replace(comparison, whole_runs=True)(replace(effort, rounds=min(effort.rounds, 3)))


def groups() -> dict[str, Callable[[Effort], bool]]:
    ddpg, dqn = "DDPG, paper's sizes", "DQN, 32x32, batch 32"
    depth = f"the recipe `depth`, {long_runs.SLOW_LINK_ENVS} environments"
    # A step's share of the updates grows with the pool. With this many it outlasts the slow link's round trip.
    far_ppo = replace(STACKED_PPO, num_envs=4096)
    return {
        "pools": paper_pools(),
        "sea": sea_pools(),
        "python": one_from_python(),
        "rust": one_from_rust(),
        "evaluate": evaluation("AuvDepth-v0"),
        "evaluate-sea": evaluation("AuvDepthSea-v0"),
        "ddpg": training(ddpg, PAPER_DDPG, 64, {"SBX": 3.5, SB3: 60}),
        "ddpg-one": training(ddpg, PAPER_DDPG, 1, {"SBX": None, SB3: None}),
        "dqn": training(dqn, THESIS_DQN, 64, {"SBX": 3}),
        "dqn-one": training(dqn, THESIS_DQN, 1, {"SBX": None}),
        "td3": td3("TD3, paper's sizes", PAPER_TD3),
        "td3-equal": td3("TD3, all networks 4x32", EQUAL_TD3),
        "td3-wider": td3("TD3, 64x64, batch 100", WIDER_TD3),
        "ddpg-large": training("DDPG, 256x256, batch 256", LARGE_DDPG, 64, {"SBX": 1.5, SB3: 1.5}),
        "plain": plain(),
        "settle": settle(),
        "slow-link": partial(slow_link, depth, "updates/s", long_runs.depth_recipe),
        "ppo": ppo_speed(STACKED_PPO, 3),
        "ppo-memory": ppo_speed(RECURRENT_PPO, 10),
        "ppo-slow-link": partial(slow_link, ppo.title(far_ppo), "steps/s", partial(ppo.our_speed, far_ppo, rollouts=8)),
        "ppo-return": ppo.returns,
        "memory": long_runs.memory,
    }
