"""Learns what the network gets wrong for this patient, from the last images of all three axes."""

import math
from functools import lru_cache

import numpy as np

from sim.arrays import Floats
from sim.predictors.fusion.curves import LEADS_S, at, through
from sim.predictors.fusion.senses import Senses

_WINDOW = 32
_TURNS = 14
_REFIT_EVERY = 8
_FILLING_S = 4.0
_MEMORY_IMAGES = 750
_PENALTY = 8.0
_JITTER = 0.05
_MOST_MISSED = 2
_MOST_SHOWN = 15
_VARIANCE = 0.14
_PRIOR_SHARE, _LARGEST_SHARE = 0.7, 1.2
_PRIOR_EXAMPLES = 5.0
# The sizes of the terms, which set how freely each is weighted.
_LEVEL, _CONSTANT, _SURROGATE = 0.3, 0.2, 0.35
_TURN_S = 0.65
_FADING_S = 2.0
_ORDINARY = 0.7  # errors beyond this many SDs count by their size, not by its square


class Regression:
    """A ridge regression on evenly spaced images, with one output for each axis and each image to come."""

    def __init__(self, period_s: float, needed_s: float, farthest_s: float) -> None:
        self._period_s = period_s
        reach_s = min(max(needed_s + period_s, farthest_s), LEADS_S[-1])
        self._steps = max(_MOST_MISSED, math.ceil(reach_s / period_s - 1e-6))
        self._needed = min(max(math.ceil(needed_s / period_s - 1e-6), 1), self._steps) - 1
        self._basis = _basis(period_s)
        self._history = np.zeros((_WINDOW, 4))
        self._every = max(2, min(_REFIT_EVERY, round(_FILLING_S / period_s)))
        self._later = np.arange(self._every)[:, None] + np.arange(1, self._steps + 1)
        self._own = 4 * len(self._basis)
        self._shown = slice(max(self._needed - 1, 0), None, math.ceil(self._steps / _MOST_SHOWN))
        size, kept = self._own + 3 * len(range(self._steps)[self._shown]) + 1, self._every + self._steps
        self._terms = np.zeros((kept, size))
        self._ahead_mm = np.zeros((kept, self._steps, 3))
        self._positions_mm = np.zeros((kept, 3))
        self._sds_mm = np.ones(kept)
        self._moments = np.zeros((size, size + 3 * self._steps))
        self._weights: Floats = np.zeros((size, 3 * self._steps))
        self._applied = self._weights
        self._record = np.zeros((2, self._steps))
        self._penalty = _PENALTY * np.eye(size)
        self._row = 0
        self._latest_s = self._filled_s = -math.inf

    def takes(self, time_s: float, may_restart: bool) -> bool:
        """Whether an image continues the series, or is due and may start it again."""
        periods = (time_s - self._latest_s) / self._period_s
        return periods > 1 - _JITTER and (may_restart or self._missed(time_s) is not None)

    def add(self, time_s: float, position_mm: Floats, senses: Senses, network_mm: Floats, widths_mm: Floats) -> Floats:
        """Take an image and the network's forecast after it, and return the correction to that forecast."""
        if math.isnan(position_mm.dot(position_mm)):
            position_mm = np.where(np.isnan(position_mm), at(time_s - senses.time_s).dot(network_mm), position_mm)
        scale_mm = math.hypot(*senses.scale_mm.tolist())
        height_mm = _SURROGATE * scale_mm * senses.height
        if (missed := self._missed(time_s)) is None:
            self._filled_s, self._row = time_s + _FILLING_S, 0
            self._history[:] = *position_mm, height_mm
        elif missed:
            for guess_mm in self._ahead_mm[self._row - 1, :missed].copy():
                self._shift(guess_mm, (self._history[0, 3] + height_mm) / 2)
                self._terms[self._row] = 0.0
                self._close(guess_mm)
        self._latest_s = time_s
        self._shift(position_mm, height_mm)
        to_steps, to_leads = _matrices(round(1000 * (time_s - senses.time_s)), self._period_s, self._steps)
        terms = self._terms[self._row]
        ahead_mm = to_steps.dot(network_mm, self._ahead_mm[self._row])
        if time_s < self._filled_s:
            terms[:] = 0.0
        else:
            self._basis.dot(self._history, terms[: self._own].reshape(-1, 4))
            terms[self._own : -1], terms[-1] = (ahead_mm[self._shown] - position_mm).ravel(), _CONSTANT
        # The noise of an example is taken as halfway between what the network expects now and what is usual.
        width_mm = math.hypot(*to_steps[self._needed].dot(widths_mm).tolist())
        self._sds_mm[self._row] = math.sqrt(_VARIANCE * width_mm * scale_mm)
        correction_mm: Floats = to_leads.dot(terms.dot(self._applied).reshape(-1, 3))
        self._close(position_mm)
        return correction_mm

    def _missed(self, time_s: float) -> int | None:
        """How many images of the series are missing before this one. None if it can't continue the series."""
        periods = min((time_s - self._latest_s) / self._period_s, 1e6)
        whole = round(periods)
        return whole - 1 if abs(periods - whole) < _JITTER and whole <= _MOST_MISSED + 1 else None

    def _shift(self, position_mm: Floats, height_mm: float) -> None:
        history = self._history
        history[1:] = history[:-1]
        history[0, :3], history[0, 3] = position_mm, height_mm

    def _close(self, position_mm: Floats) -> None:
        self._positions_mm[self._row] = position_mm
        self._row += 1
        if self._row == len(self._terms):
            self._refit()
            for table in (self._terms, self._ahead_mm, self._positions_mm, self._sds_mm):
                table[: self._steps] = table[self._every :]
            self._row = self._steps

    def _refit(self) -> None:
        """Take in the examples whose every horizon has now been seen."""
        count, size = self._every, len(self._penalty)
        terms, sds_mm = self._terms[:count], self._sds_mm[:count]
        errors_mm = (self._positions_mm[self._later] - self._ahead_mm[:count]).reshape(count, -1)
        offered_mm = terms.dot(self._weights)
        left_mm = (errors_mm - terms.dot(self._applied)).reshape(count, -1, 3)[:, self._needed]
        trust = 1 / (sds_mm * np.maximum(np.sqrt(np.vecdot(left_mm, left_mm)), _ORDINARY * sds_mm))
        keep = 1 - count / _MEMORY_IMAGES
        self._record = keep * self._record + trust.dot([errors_mm * offered_mm, offered_mm**2]).reshape(2, -1, 3).sum(
            axis=2
        )
        self._moments *= keep
        self._moments += (terms.T * trust).dot(np.concatenate([terms, errors_mm], axis=1))
        self._weights = np.linalg.solve(self._moments[:, :size] + self._penalty, self._moments[:, size:]).astype(float)
        # The correction is applied as far as it has proved right on examples that it had not seen.
        agreement, strength = self._record
        share = (agreement + _PRIOR_SHARE * _PRIOR_EXAMPLES) / (strength + _PRIOR_EXAMPLES)
        self._applied = share.clip(0.0, _LARGEST_SHARE).repeat(3) * self._weights


def _basis(period_s: float) -> Floats:
    """From a history, newest first, to its level, its speed and its second differences, which fade with age."""
    lags = np.eye(_WINDOW)
    sizes = min(_TURN_S / period_s, 6.0) * np.exp(-period_s * np.arange(1, _TURNS + 1) / _FADING_S)
    turns = sizes[:, None] * np.diff(lags, 2, axis=0)[:_TURNS]
    return np.vstack([_LEVEL * (lags[0] - 1 / _WINDOW), lags[0] - lags[1], turns])


@lru_cache(maxsize=256)
def _matrices(offset_ms: int, period_s: float, steps: int) -> tuple[Floats, Floats]:
    """From a forecast to the images to come, and back. Nothing is corrected up to the image itself."""
    knots_s = offset_ms / 1000 + period_s * np.arange(-1, steps + 1)
    return through(LEADS_S, knots_s[2:]), through(knots_s, LEADS_S.clip(knots_s[1]))[:, 2:]
