"""PufferLib's trainer, on our environments in its own process."""

import contextlib
import math
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benches.jobs import PpoJob
from benches.peers import inputs
from benches.peers.trainee import Trainee
from benches.workers import Worker

# `benches/run` installs it here, with the PyTorch that it needs.
PACKAGES = str(Path(sys.prefix, "pufferlib"))
WORKERS = {
    "one core": Worker("pufferlib", (("OMP_NUM_THREADS", "1"),), one_core=True, packages=PACKAGES),
    "all cores": Worker("pufferlib", packages=PACKAGES),
}


def native_env(envs: Any, reward_scale: float, staggered: bool) -> Any:
    """The whole pool as one environment with many agents, which is PufferLib's fastest form."""
    import pufferlib

    scaled = inputs.scaling(envs.task)
    restarts = inputs.staggered_restarts(envs.task, envs.num_envs) if staggered else iter(())

    class Pool(pufferlib.PufferEnv):
        single_observation_space = envs.single_observation_space
        single_action_space = envs.single_action_space
        num_agents = envs.num_envs

        def reset(self, seed: int | None = None) -> Any:
            self.observations = scaled(envs.reset(seed=seed)[0])
            return self.observations, []

        def step(self, actions: Any) -> Any:
            observations, rewards, self.terminals, self.truncations, _ = envs.step(actions)
            if (due := next(restarts, None)) is not None and due.any():
                observations, _ = envs.reset(options={"reset_mask": due})
                self.truncations |= due
            self.observations = scaled(observations)
            self.rewards[:] = rewards * reward_scale
            return self.observations, self.rewards, self.terminals, self.truncations, []

    return Pool()


def networks(job: PpoJob, input_count: int, action_count: int) -> Any:
    import torch
    from pufferlib.pytorch import layer_init

    def dense(hidden: list[int], outputs: int, output_gain: float) -> Any:
        sizes = [input_count, *hidden]
        layers = []
        for before, after in zip(sizes, hidden, strict=False):
            layers += [layer_init(torch.nn.Linear(before, after)), torch.nn.ReLU(inplace=True)]
        return torch.nn.Sequential(*layers, layer_init(torch.nn.Linear(sizes[-1], outputs), output_gain))

    class ActorCritic(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.actor = dense(job.ppo["actor_hidden"], action_count, output_gain=0.01)
            self.critic = dense(job.ppo["critic_hidden"], 1, output_gain=1)
            self.sigma = torch.ones(action_count)

        def forward(self, observations: Any, state: Any) -> Any:
            actions = torch.distributions.Normal(self.actor(observations), self.sigma, validate_args=False)
            return actions, self.critic(observations)

        forward_eval = forward

    return ActorCritic()


def config(job: PpoJob, seed: int) -> dict[str, Any]:
    return {
        "seed": seed * job.num_envs,
        "device": "cpu",
        "precision": "float32",
        "torch_deterministic": True,
        "cpu_offload": False,
        "compile": False,
        "use_rnn": False,
        "batch_size": job.batch_steps,
        "bptt_horizon": job.ppo["rollout_steps"],
        "update_epochs": job.ppo["epochs"],
        "minibatch_size": job.ppo["minibatch_size"],
        "max_minibatch_size": job.ppo["minibatch_size"],
        "clip_coef": job.ppo["clip"],
        "max_grad_norm": job.ppo["max_gradient_norm"],
        "gamma": job.ppo["gamma"],
        "gae_lambda": job.ppo["lambda"],
        "optimizer": "adam",
        "learning_rate": job.rate(0),
        "adam_beta1": 0.9,
        "adam_beta2": 0.999,
        "adam_eps": 1e-8,
        "ent_coef": 0,
        "vf_coef": 1,
        "vf_clip_coef": math.inf,
        "vtrace_rho_clip": 1,
        "vtrace_c_clip": 1,
        # Every sequence is as likely to be drawn as any other.
        "prio_alpha": 0,
        "prio_beta0": 0,
        # The caller sets the rate and ends the run, and no checkpoint is ever due.
        "anneal_lr": False,
        "total_timesteps": 10**15,
        "checkpoint_interval": 10**15,
    }


@contextlib.contextmanager
def trainee(job: PpoJob, seed: int, staggered: bool) -> Iterator[Trainee]:
    import auv_gym
    import torch
    from pufferlib.pufferl import PuffeRL

    class Quiet(PuffeRL):
        def print_dashboard(self, clear: bool = False) -> None:
            """Drawing it would cost time."""

    # It asks for mixed precision even in float32, and PyTorch says that it will go without.
    warnings.filterwarnings("ignore", "In CPU autocast")
    torch.manual_seed(seed)
    with contextlib.closing(
        auv_gym.VectorEnv(job.env_id, job.num_envs, autoreset_mode="SameStep", server="", **job.env)
    ) as envs:
        scaled = inputs.scaling(envs.task)
        policy = networks(job, *envs.single_observation_space.shape, *envs.single_action_space.shape)
        trainer = Quiet(config(job, seed), native_env(envs, job.ppo["reward_scale"], staggered), policy)
        # This thread only feeds the dashboard.
        trainer.utilization.stop()

        def iterate(progress: float) -> None:
            trainer.optimizer.param_groups[0]["lr"] = job.rate(progress)
            policy.sigma.fill_(job.noise_sigma(progress))
            trainer.evaluate()
            trainer.train()

        @torch.no_grad()
        def controller(observations: Any) -> Any:
            return policy.actor(torch.from_numpy(scaled(observations))).clamp(-1, 1).numpy()

        yield Trainee(iterate, controller)
