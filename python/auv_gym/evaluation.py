"""Flies any controller through the test episodes of `auv-agent eval` and `auv-agent compare`, on the same Rust code."""

import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from auv_gym import _arguments, _native
from auv_gym._controllers import Adapter
from auv_gym.errors import InvalidArgumentError
from auv_gym.loaded import LoadedController
from auv_gym.results import Comparison, Estimate, Evaluation
from auv_gym.spec import address

FilePath = str | os.PathLike[str]


def evaluate(
    controller: Any,
    env_id: str | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    server: str | None = None,
    report: FilePath | None = None,
    **config: Any,
) -> Evaluation:
    """Measures one controller.

    Args:
        controller: Anything that `load` takes or returns, a model with Stable-Baselines3's `predict`, or a callable
            from a batch of observations to a batch of actions. If it has `reset`, that is called as episodes begin.
        env_id: None means the own environment of a run or a baseline.
        episodes: None means 1,000, or a run's `test_episodes` in its own environment.
        seed: Chooses the episodes.
        server: As for `Env`.
        report: An HTML file to write, with pictures.
        config: Changes to the environment's config.
    """
    files = {"report": report}
    table = _measure({_name(controller): controller}, env_id, episodes, seed, server, files, config, is_single=True)
    (evaluation,) = table.evaluations.values()
    return replace(evaluation, _text=table._text, _html=table._html)


def compare(
    controllers: Mapping[str, Any],
    env_id: str | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    server: str | None = None,
    report: FilePath | None = None,
    csv: FilePath | None = None,
    latex: FilePath | None = None,
    **config: Any,
) -> Comparison:
    """Measures named controllers on the same episodes, and sets each against the first.

    All fly in the environment of the first run or, with no run, of the first baseline, as `env_id` and `config` change
    it. `csv` and `latex` are files for the table, and the other arguments are those of `evaluate`.
    """
    if not isinstance(controllers, Mapping) or not all(isinstance(name, str) for name in controllers):
        raise InvalidArgumentError('controllers: expected a dict by name, such as {"pid": "pid", "mine": controller}')
    files = {"report": report, "csv": csv, "latex": latex}
    return _measure(controllers, env_id, episodes, seed, server, files, config, is_single=False)


def _measure(
    controllers: Mapping[str, Any],
    env_id: str | None,
    episodes: int | None,
    seed: int,
    server: str | None,
    files: Mapping[str, FilePath | None],
    config: dict[str, Any],
    is_single: bool,
) -> Comparison:
    names = ", ".join(f"{name!r}: {_name(controller)}" for name, controller in controllers.items())
    request: _native.Request = {
        "env_id": _arguments.env_id(env_id),
        "settings": _arguments.settings_json(config, {}),
        "episodes": None if episodes is None else _arguments.whole_number("episodes", episodes, 32),
        "seed": _arguments.whole_number("seed", seed, 64),
        "server": address(server),
        "is_single": is_single,
        "report": files.get("report"),
        "csv": files.get("csv"),
        "latex": files.get("latex"),
        "call": f"auv_gym.compare({{{names}}}, {env_id!r}, episodes={episodes}, seed={seed}, **config)",
    }
    with _arguments.naming_unknown_keys(config):
        results = _native.measure([(name, _flyable(name, one)) for name, one in controllers.items()], request)
    for subject in results["subjects"]:
        for caveat in subject.get("caveats", []):
            warnings.warn(caveat, stacklevel=3)
    return _comparison(results)


def _name(controller: Any) -> str:
    if isinstance(controller, str | os.PathLike):
        return os.fsdecode(controller)
    if isinstance(controller, LoadedController):
        return controller.name
    return str(getattr(controller, "__name__", type(controller).__name__))


def _flyable(name: str, controller: Any) -> object:
    if isinstance(controller, str | os.PathLike):
        return _arguments.controller_name(controller)
    return controller._native if isinstance(controller, LoadedController) else Adapter(name, controller)


def _comparison(results: dict[str, Any]) -> Comparison:
    def estimates(given: dict[str, Any]) -> dict[str, Estimate]:
        names = [name for name in results["metric_names"] if name in given]
        return {name: Estimate(given[name]["mean"], *given[name]["interval"] or [math.nan] * 2) for name in names}

    def evaluation(subject: dict[str, Any]) -> Evaluation:
        intervals = {name: (one.low, one.high) for name, one in estimates(subject["metrics"]).items()}
        return Evaluation(
            name=subject["name"],
            env_id=results["env_id"],
            env_config=results["env_config"],
            means={name: subject["means"][name] for name in intervals},
            intervals=intervals,
            episodes={name: subject["episodes"][name] for name in results["metric_names"]},
            env_seeds=results["env_seeds"],
        )

    groups = results["groups"]
    return Comparison(
        evaluations={subject["name"]: evaluation(subject) for subject in results["subjects"]},
        estimates={group["name"]: estimates(group["metrics"]) for group in groups},
        differences={group["name"]: estimates(group["differences"]) for group in groups[1:]},
        _text=results["text"],
        _html=results["html"],
    )
