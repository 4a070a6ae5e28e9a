"""Turns callers' arguments into what the native pool takes. The server judges their values."""

import contextlib
import enum
import hashlib
import json
import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from auv_gym.errors import InvalidArgumentError, UnknownKeyError


def whole_number(name: str, value: Any, bits: int) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= int(value) < 1 << bits:
        raise InvalidArgumentError(f"{name}: {value!r} is not a whole number from 0 to 2**{bits} - 1")
    return int(value)


def seed(value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise InvalidArgumentError(f"seed: {value!r} is not a whole number from 0 up")
    return int(value)


def seeds(given: int | Iterable[int | None] | None, num_envs: int) -> list[int | None]:
    """A seed or None for each environment, or no seeds. One seed gives environment i `seed + i`, as in Gymnasium."""
    if given is None:
        return []
    if not isinstance(given, Iterable):
        first = seed(given)
        return list(range(first, first + num_envs))
    each = [None if one is None else seed(one) for one in given]
    if len(each) != num_envs:
        raise InvalidArgumentError(f"seed: expected {num_envs} seeds, got {len(each)}")
    return each


def in_64_bits(each: list[int | None]) -> list[int | None]:
    """The protocol's seeds have 64 bits, and those that Gymnasium draws have 128. A longer one is hashed."""

    def hashed(long: int) -> int:
        return int.from_bytes(hashlib.blake2b(hex(long).encode(), digest_size=8).digest(), "little")

    return [one if one is None or one < 2**64 else hashed(one) for one in each]


def reset_mask(mask: Any, num_envs: int) -> list[bool]:
    if mask is None:
        return []
    array = np.asarray(mask)
    if array.dtype != np.bool_ or array.shape != (num_envs,):
        raise InvalidArgumentError(f"reset_mask: expected {num_envs} bools, got {array.dtype} of shape {array.shape}")
    if not array.any():
        raise InvalidArgumentError("reset_mask: selects no environment")
    selected: list[bool] = array.tolist()
    return selected


def time_limit(max_episode_steps: int | None) -> dict[str, int | None]:
    """As config. Like `gymnasium.make`, it reads None as the task's own limit, and -1 as no limit."""
    if max_episode_steps is None:
        return {}
    return {"max_episode_steps": None if max_episode_steps == -1 else max_episode_steps}


def config_json(config: dict[str, Any]) -> str:
    def member(key: str, value: Any) -> str:
        try:
            return f"{json.dumps(key)}:{json.dumps(value, allow_nan=False, default=_plain)}"
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f'config key "{key}": {error}') from None

    return "{" + ",".join(member(key, value) for key, value in config.items()) + "}"


def settings_json(config: Mapping[str, Any], gains: Mapping[str, Any]) -> str:
    """The keys as `--set` takes them."""
    tables = {"env": config, "gains": gains}
    return config_json({f"{table}.{key}": value for table, keys in tables.items() for key, value in keys.items()})


@contextlib.contextmanager
def naming_unknown_keys(config: Mapping[str, Any]) -> Iterator[None]:
    """Turns the refusal of a key into the `TypeError` that Python gives for a wrong keyword."""
    try:
        yield
    except InvalidArgumentError as error:
        for key in config:
            if re.match(rf'(cannot measure .*: )?unknown config key "{re.escape(key)}"', str(error)):
                raise UnknownKeyError(f"got an unexpected keyword argument {key!r}: {error}") from None
        raise


def env_id(given: str | None) -> str | None:
    if given is not None and not isinstance(given, str):
        raise InvalidArgumentError(f'env_id: expected an id such as "AuvDepth-v0", got {type(given).__name__}')
    return given and given.removeprefix("auv_gym:")


def controller_name(name: str | os.PathLike[str]) -> str:
    """A path is never taken for a baseline's name."""
    if isinstance(name, str):
        return name
    path = os.fsdecode(name)
    return path if os.path.dirname(path) else os.path.join(os.curdir, path)


def storable(value: Any) -> Any:
    """An argument in a form that `json` can write, which is itself if it already has one."""
    try:
        json.dumps(value)
    except TypeError:
        return json.loads(json.dumps(value, default=_plain))
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"expected numbers, text, paths, lists or dicts, got {type(value).__name__}")
