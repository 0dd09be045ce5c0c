"""Keeps the intervals' coverage at 95 % for this patient (adaptive conformal inference)."""

import math

import numpy as np

_MISSES = 0.05
_RATE = 0.08
_RETURN = 0.002  # towards 1, since noisy images say little about a narrow interval
_LIMIT = 2.0  # of the factor's logarithm


class Calibration:
    """A factor for each axis, which rises at each image outside the interval and sinks a little at each inside."""

    def __init__(self) -> None:
        self._logs = [0.0, 0.0, 0.0]
        self.factors = np.ones(3)

    def learn(self, errors_mm: list[float], widths_mm: list[float], noise_mm: float) -> None:
        for axis, (error_mm, width_mm, log) in enumerate(zip(errors_mm, widths_mm, self._logs, strict=True)):
            if error_mm == error_mm:
                missed = abs(error_mm) > math.hypot(math.exp(log) * width_mm, 1.96 * noise_mm)
                self._logs[axis] = min(max(log + _RATE * (missed - _MISSES) - _RETURN * log, -_LIMIT), _LIMIT)
        self.factors = np.exp(self._logs)
