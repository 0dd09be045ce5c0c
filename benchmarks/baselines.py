"""What the figures are ratios of. Each is measured in the same run as the figure."""

from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np
import simpy
from numpy.lib.stride_tricks import sliding_window_view

_TIMEOUTS = 50_000
_LAGS, _AHEAD = 15, 3


def seconds(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def timeout_s() -> float:
    """One bare SimPy timeout."""
    env = simpy.Environment()

    def tick() -> Iterator[simpy.Event]:
        for _ in range(_TIMEOUTS):
            yield env.timeout(1)

    env.process(tick())  # type: ignore[arg-type]
    return seconds(env.run) / _TIMEOUTS


def refit_s(positions_mm: np.ndarray) -> float:
    """A frame of a plain script that refits scikit-learn's linear regression, for one axis, on all frames so far."""
    from sklearn.linear_model import LinearRegression

    windows = sliding_window_view(positions_mm, _LAGS + _AHEAD)
    counts = range(150, len(windows), 5)

    def script() -> None:
        for count in counts:
            LinearRegression().fit(windows[:count, :_LAGS], windows[:count, _LAGS:])

    return seconds(script) / len(counts)
