"""What `evaluate` and `compare` return. It is plain data, so it can be pickled."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

# A notebook has none of a report's styles.
_STYLE = (
    "<style>.auv-gym small {display: block; opacity: 0.7} .auv-gym .marked {background: #4a90d933; font-weight: bold}"
    "</style>"
)


class Estimate(NamedTuple):
    """A mean and its 95% interval, whose ends are NaN if the values never varied."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One controller's test episodes."""

    name: str
    env_id: str
    env_config: dict[str, Any] = field(repr=False)
    means: dict[str, float]
    """The numbers of `auv-agent eval`."""
    intervals: dict[str, tuple[float, float]] = field(repr=False)
    """The 95% interval of each mean, or two NaNs."""
    episodes: dict[str, NDArray[np.float64]] = field(repr=False)
    """Each metric's value in each episode, or NaN where the episode has none."""
    env_seeds: NDArray[np.uint64] = field(repr=False)
    """`env.reset(seed=int(env_seeds[i]))` starts episode i again."""
    _text: str | None = field(default=None, repr=False)
    _html: str | None = field(default=None, repr=False)

    def to_dataframe(self) -> "pandas.DataFrame":
        """A row for each episode. It needs pandas."""
        import pandas

        return pandas.DataFrame({"env_seed": self.env_seeds, **self.episodes}).rename_axis("episode")

    def __str__(self) -> str:
        return self._text or repr(self)

    def _repr_html_(self) -> str | None:
        return self._html and _in_notebook(self._html)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several controllers on the same episodes. `table[name]` is one's `Evaluation`."""

    evaluations: dict[str, Evaluation]
    """Of each controller. A folder of runs has one for each run."""
    estimates: dict[str, dict[str, Estimate]]
    """By name and metric. The seeds of one setting in a folder of runs are one entry."""
    differences: dict[str, dict[str, Estimate]]
    """The same, less the first entry's values, episode by episode."""
    _text: str
    _html: str

    def __getitem__(self, name: str) -> Evaluation:
        return self.evaluations[name]

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """By name and metric."""
        return {name: {metric: one.mean for metric, one in each.items()} for name, each in self.estimates.items()}

    def to_dataframe(self) -> "pandas.DataFrame":
        """A row for each controller and metric. It needs pandas."""
        import pandas

        rows = [
            (name, metric, *estimate, *self.differences.get(name, {}).get(metric, [np.nan] * 3))
            for name, estimates in self.estimates.items()
            for metric, estimate in estimates.items()
        ]
        columns = ["controller", "metric", *Estimate._fields, "difference", "difference_low", "difference_high"]
        return pandas.DataFrame(rows, columns=columns).set_index(["controller", "metric"])

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return _in_notebook(self._html)


def _in_notebook(html: str) -> str:
    return f'{_STYLE}<div class="auv-gym">{html}</div>'
