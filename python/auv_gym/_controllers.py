"""Gives the many forms of a controller in Python the one that the evaluator calls."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auv_gym.errors import InvalidArgumentError


class Adapter:
    """The evaluator calls `begin` as a batch of episodes starts, and then `act` with all its observations."""

    def __init__(self, name: str, controller: Any) -> None:
        if isinstance(controller, type):
            raise InvalidArgumentError(f"{name}: pass an instance of {controller.__name__}, and not the class")
        self._controller = controller
        # A Stable-Baselines3 policy is callable too, but then it takes tensors and explores.
        if not callable(getattr(controller, "predict", None)) and not callable(controller):
            raise InvalidArgumentError(
                f"{name}: expected a name or path for `load`, a model with `predict`, or a callable, "
                f"got {type(controller).__name__}"
            )

    def begin(self, count: int) -> None:
        reset = getattr(self._controller, "reset", None)
        if callable(reset):
            reset(*[count] * _needs_an_argument(reset))
        is_model = callable(getattr(self._controller, "predict", None))
        self.act = _Predictions(self._controller, count) if is_model else self._controller


class _Predictions:
    """One batch of a model with Stable-Baselines3's `predict`, which hands a recurrent state back to its caller."""

    def __init__(self, model: Any, count: int) -> None:
        self._model = model
        self._state = None
        self._episode_start = np.ones(count, bool)
        # A model that was trained behind `VecNormalize` has never seen a raw observation.
        self._normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()

    def __call__(self, observations: NDArray[np.float32]) -> Any:
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        predicted = self._model.predict(
            observations, state=self._state, episode_start=self._episode_start, deterministic=True
        )
        if not isinstance(predicted, tuple) or len(predicted) != 2:
            raise InvalidArgumentError(f"predict must return (actions, state), got {type(predicted).__name__}")
        actions, self._state = predicted
        self._episode_start = np.zeros_like(self._episode_start)
        return actions


def _needs_an_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:
        # A compiled function may have no signature.
        pass
    return False
