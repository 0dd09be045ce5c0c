"""What the network is shown: the state of the images and of the surrogate, free of units."""

import math

import numpy as np

from sim.arrays import Floats
from sim.predictors.fusion.mapping import Mapping

_MEMORY_S = 20.0
_SMALLEST_MM = 0.01
_LARGEST = 10.0
# Lengths come first, and are divided by the axis's scale. Then come the surrogate's, and then plain numbers.
_LEVEL, _SPEED, _TURN, _SLOPE, _YARDSTICK, _RESIDUAL, _SURPRISE, _MISFIT = range(8)
_MAPPED = slice(8, 11)
_MAPPED_SLOPE = 11
_LENGTHS = 12
_HEIGHT = slice(12, 15)
_HEIGHT_SLOPE = 15
_AGE, _GAP, _FRESH, _IS_SI, _STEP, _CAMERA, _SETTLED = range(16, 23)
INPUTS = 23


class Senses:
    """Each row is one axis: the three of a patient in a run, or many patients' in training."""

    def __init__(self, step_s: float, is_si: Floats, surrogates: int) -> None:
        rows = len(is_si)
        self._mapping = Mapping(step_s, rows, surrogates) if surrogates else None
        self._table = np.zeros((INPUTS, rows))
        self._table[_YARDSTICK], self._table[_IS_SI], self._table[_STEP] = 0.2, is_si, 10 * step_s - 2
        self._differences = np.array([[1, 0, 0], [1, -1, 0], [1, -2, 1]]) * [[1], [0.4 / step_s], [0.1 / step_s**2]]
        self._units = np.ones((INPUTS, rows))
        self._images = np.zeros(rows)
        self._imaged_s = np.zeros(rows)
        self._mean_mm = np.zeros(rows)
        self._mapped_then_mm = np.zeros(rows)
        self._steps = 0
        self._step_s = step_s
        self.time_s = -math.inf
        """The time of the last step."""
        self._position_mm = np.zeros(rows)
        self.base_mm = np.zeros(rows)
        """What the network's answer adds to: the newest image, moved as far as the surrogate says."""
        self.scale_mm = np.full(rows, _SMALLEST_MM)
        """The mean distance from the mean position."""

    @property
    def height(self) -> float:
        """The first surrogate's, in units of its spread."""
        return float(self._table.item(_HEIGHT.start, 0) * self._units.item(_HEIGHT.start, 0))

    def image(self, time_s: float, position_mm: Floats, slope_mm_s: Floats | float = 0.0) -> None:
        """NaN marks a row that is not seen."""
        table = self._table
        seen = position_mm == position_mm
        position_mm = np.where(seen, position_mm, self._position_mm)
        gap_s = np.maximum(time_s - self._imaged_s, 0.05)
        moved = (position_mm - self._position_mm) * (self._images > 0) / gap_s
        self._images += seen
        share = seen * np.maximum(1 / np.maximum(self._images, 1), np.minimum(gap_s, 2) / _MEMORY_S)
        self._mean_mm += share * (position_mm - self._mean_mm)
        level_mm = np.subtract(position_mm, self._mean_mm, table[_LEVEL])
        self.scale_mm += share * (np.abs(level_mm) + _SMALLEST_MM - self.scale_mm)
        self._units[:_LENGTHS] = 1 / self.scale_mm
        np.copyto(table[_TURN], (0.2 * moved - 0.5 * table[_SPEED]) / np.maximum(gap_s, 0.15), where=seen)
        np.copyto(table[_SPEED], 0.4 * moved, where=seen)
        np.copyto(table[_SLOPE], 0.4 * slope_mm_s, where=seen)
        np.copyto(table[_GAP], np.log(3 * gap_s), where=seen)
        np.copyto(self._imaged_s, time_s, where=seen)
        np.copyto(table[_FRESH], 1.0, where=seen)
        self._position_mm = position_mm
        mapping = self._mapping
        if mapping and (terms := mapping.terms_at(time_s)) is not None:
            surprise_mm = mapping.learn(time_s, terms, position_mm, seen)
            np.copyto(self._mapped_then_mm, np.vecdot(mapping.weights, terms), where=seen)
            np.copyto(table[_SURPRISE], 2 * surprise_mm, where=seen)
            table[_RESIDUAL] = 2 * (position_mm - self._mapped_then_mm)
            table[_MISFIT] += 2 * share.clip(0, 0.5) * (4 * np.abs(surprise_mm) - table[_MISFIT])
            self._units[_LENGTHS:_AGE] = 1 / mapping.spread_mm

    def step(
        self, time_s: float, height_mm: Floats | float, slope_mm_s: Floats | float, seen: bool, inputs: Floats
    ) -> None:
        """Move on to the surrogate's next height, and fill `inputs`."""
        self.time_s = time_s
        self._steps += 1
        table = self._table
        if self._steps * self._step_s < _MEMORY_S:
            table[_SETTLED] = self._steps * self._step_s / _MEMORY_S - 1
        if mapping := self._mapping:
            mapping.step(time_s, height_mm)
            table[_HEIGHT] = self._differences.dot(mapping.terms[:3, :, 0])
            table[_HEIGHT_SLOPE] = 0.4 * slope_mm_s
            table[_CAMERA] = 1.0 if seen else -1.0
        self.read(inputs)
        table[_FRESH] = 0.0

    def read(self, inputs: Floats) -> None:
        """Fill `inputs`, which is (INPUTS, rows)."""
        table = self._table
        self.base_mm = self._position_mm
        if mapping := self._mapping:
            mapped_mm = table[_MAPPED]
            self._differences.dot(np.vecdot(mapping.terms[:3], mapping.weights), mapped_mm)
            mapped_mm[0] -= self._mapped_then_mm
            table[_MAPPED_SLOPE] = table[_HEIGHT_SLOPE] * mapping.weights[:, 0]
            self.base_mm = self.base_mm + mapped_mm[0]
        table[_AGE] = np.arcsinh(3 * (self.time_s - self._imaged_s))
        np.maximum(np.minimum(table * self._units, _LARGEST), -_LARGEST, out=inputs)
