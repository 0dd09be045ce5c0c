"""The predictor."""

import math

import numpy as np

from sim.arrays import Floats
from sim.predictors.adaptive import AdaptiveLinear
from sim.predictors.contract import Context, Observation
from sim.predictors.history import History

_TAPS_S = np.array([0.0, 0.2, 0.4, 0.8, 1.2])


class Fusion:
    """With MR, a regression on its history. Otherwise a Kalman filter over the weights from surrogate to target."""

    def start(self, context: Context) -> None:
        self._linear = AdaptiveLinear() if context.need("mr", "kv") == "mr" else None
        if self._linear:
            self._linear.start(context)
        else:
            ir = context.sensors[context.need("ir")]
            self._markers = History(ir.period_s, ir.width)
            self._taps = np.unique(np.round(_TAPS_S / ir.period_s).astype(int))
            self._weights = np.zeros((len(self._taps) + 1, 3))
            self._covariance = 100 * np.eye(len(self._weights))
        self._error_mm = np.ones(3)

    def observe(self, observation: Observation) -> None:
        sensor, measured_s, _, value = observation
        if sensor != "ir" and (expected := self.forecast(np.array([measured_s]))) is not None:
            self._error_mm += 0.03 * np.nan_to_num(np.abs(value - expected[0]) - self._error_mm)
        if self._linear:
            self._linear.observe(observation)
        elif sensor == "ir":
            self._markers.add(measured_s, value)
        elif (terms := self._terms(measured_s)) is not None:
            self._covariance += np.diag([1e-4] * len(self._taps) + [0.1])
            direction = self._covariance @ terms
            gain = direction / (terms @ direction + 0.2)
            self._weights += np.outer(gain, np.nan_to_num(value - terms @ self._weights))
            self._covariance -= np.outer(gain, direction)

    def _terms(self, time_s: float) -> Floats | None:
        markers = self._markers
        if markers.unbroken < 2 / markers.period_s + 2:
            return None
        behind = min(max(round((markers.latest_s - time_s) / markers.period_s), 0), math.floor(0.7 / markers.period_s))
        return np.append(markers.rows[-1 - behind - self._taps].mean(axis=1), 1)

    def forecast(self, times_s: Floats) -> Floats | None:
        if self._linear:
            return self._linear.forecast(times_s)
        terms = self._terms(times_s[0])
        return None if terms is None else np.tile(terms @ self._weights, (len(times_s), 1))

    def interval(self, times_s: Floats) -> Floats:
        return np.tile(3 * self._error_mm, (len(times_s), 1))
