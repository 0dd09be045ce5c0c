"""Routes each observation through the parts of `fusion`."""

import math
from collections import deque
from pathlib import Path

import numpy as np

from sim.arrays import Floats
from sim.predictors import stored
from sim.predictors.contract import Context, Observation
from sim.predictors.fusion.blend import Blend
from sim.predictors.fusion.blocks import Blocks, step_for
from sim.predictors.fusion.calibration import Calibration
from sim.predictors.fusion.camera import Camera
from sim.predictors.fusion.curves import LEADS_S, at, sampled
from sim.predictors.fusion.forecast import Forecast
from sim.predictors.fusion.network import SHAPES, Network
from sim.predictors.fusion.regression import Regression
from sim.predictors.fusion.senses import Senses

_IS_SI = np.array([0.0, 1.0, 0.0])
_READY_S = 2.0
_CLOSEST_IMAGES_S = 0.07
_SILENT_S = 0.5
_MOST_BLIND_STEPS = 40
_OUTLIER_WIDTHS = 3.0
_OUTLIER_MM = 2.0


class Fusion:
    """Any mix of MR, IR and kV, as long as one of them sees the target. `weights` is a file of `hil train fusion`."""

    def __init__(self, weights: Path | None = None) -> None:
        arrays, self.trained_on = stored.load("fusion", weights or stored.shipped("fusion"), SHAPES)
        self._network = Network(arrays, 3)

    def start(self, context: Context) -> None:
        self._sensors = sensors = context.sensors
        self._imager = context.need("mr", "kv")
        imager, ir = sensors[self._imager], sensors.get("ir")
        self._camera = Camera(ir.period_s) if ir else None
        self._heights = Blocks((ir or imager).period_s)
        self._frames = Blocks(imager.period_s)
        self._step_s = step_for((ir or imager).period_s)
        self._senses = Senses(self._step_s, _IS_SI, 1 if ir else 0)
        self._horizon_s = context.horizons_s[0]
        period_s = (
            self._frames.period_s if self._imager == "mr" else max(getattr(imager, "verify_s", 1.0) or math.inf, 0.1)
        )
        self._regression = Regression(period_s, imager.latency_s + self._horizon_s) if period_s <= 1.5 else None
        self._blend = Blend(period_s) if len(sensors) > 1 else None
        self._calibration = Calibration()
        reach_s = self._horizon_s + max(sensor.latency_s for sensor in sensors.values())
        self._forecasts: deque[Forecast] = deque(maxlen=math.ceil(reach_s / _CLOSEST_IMAGES_S) * 2 + 8)
        self._waiting: deque[tuple[str, float, Floats, Floats | float]] = deque()
        self._newest: Forecast | None = None
        self._now_s = self._heard_s = self._height_mm = 0.0
        self._first_s = math.inf
        self._imaged_s = self._corrected_s = -math.inf
        self._leniency = 1.0

    def observe(self, observation: Observation) -> None:
        sensor, time_s, self._now_s, value = observation
        if sensor != "ir":
            self._observe_image(sensor, time_s, value)
        elif self._camera and (height_mm := self._camera.height(time_s, value)) is not None:
            self._heard_s = self._now_s
            if (block := self._heights.add(time_s, height_mm)) and block[0] > self._senses.time_s:
                self._follow_camera(*block)

    def forecast(self, times_s: Floats) -> Floats | None:
        if (newest := self._newest) is None:
            return None
        positions_mm: Floats = sampled(times_s, newest.origin_s).dot(newest.positions_mm)
        return positions_mm

    def interval(self, times_s: Floats) -> Floats | None:
        if (newest := self._newest) is None:
            return None
        widths_mm: Floats = np.abs(sampled(times_s, newest.origin_s).dot(newest.widths_mm)) * self._calibration.factors
        return widths_mm

    def _observe_image(self, sensor: str, time_s: float, position_mm: Floats) -> None:
        if time_s < self._imaged_s + _CLOSEST_IMAGES_S or not self._plausible(sensor, time_s, position_mm):
            return
        slope_mm_s: Floats | float = 0.0
        if sensor == "mr" and self._frames.frames > 1:
            seen = np.isfinite(position_mm)
            if not (block := self._frames.add(time_s, np.where(seen, position_mm, 0.0), seen)):
                return
            time_s, position_mm, slope_mm_s = block
        self._check(sensor, time_s, position_mm)
        self._imaged_s, self._first_s = time_s, min(self._first_s, time_s)
        self._waiting.append((sensor, time_s, position_mm, slope_mm_s))
        if not self._camera or self._now_s > self._heard_s + self._heights.period_s + _SILENT_S:
            self._take_images(math.inf)
        else:
            self._take_images(self._senses.time_s + self._step_s)

    def _plausible(self, sensor: str, time_s: float, position_mm: Floats) -> bool:
        """Whether an image shows something, and is no outlier. A jump that lasts is accepted in the end."""
        values_mm = position_mm.tolist()
        if all(value != value for value in values_mm):
            return False
        if newest := self._newest:
            weights = at(time_s - newest.origin_s)
            floor_mm = _OUTLIER_MM + _OUTLIER_WIDTHS * self._sensors[sensor].noise_mm
            expected = weights.dot(newest.positions_mm).tolist(), weights.dot(newest.widths_mm).tolist()
            for value_mm, expected_mm, width_mm in zip(values_mm, *expected, strict=True):
                if abs(value_mm - expected_mm) > self._leniency * (floor_mm + _OUTLIER_WIDTHS * width_mm):
                    self._leniency *= 2
                    return False
        self._leniency = 1.0
        return True

    def _check(self, sensor: str, time_s: float, position_mm: Floats) -> None:
        """Learn from the forecast that steered the beam at this image's time."""
        latest_s = time_s - self._horizon_s + 0.499 * self._step_s
        for made in reversed(self._forecasts):
            if made.arrived_s <= latest_s:
                weights = at(time_s - made.origin_s)
                errors_mm = (position_mm - weights.dot(made.positions_mm)).tolist()
                widths_mm = weights.dot(made.widths_mm).tolist()
                self._calibration.learn(errors_mm, widths_mm, self._sensors[sensor].noise_mm)
                if self._blend and made.offers_mm is not None and self._corrected_s == self._imaged_s:
                    error_mm = position_mm - weights.dot(made.network_mm)
                    seen = error_mm == error_mm
                    offers_mm = weights.dot(made.offers_mm) * seen
                    self._blend.learn(offers_mm, np.where(seen, error_mm, 0.0), math.hypot(*widths_mm))
                return

    def _follow_camera(self, time_s: float, height_mm: float, slope_mm_s: float) -> None:
        self._step_blindly(time_s, height_mm)
        self._height_mm = height_mm
        self._step(time_s, height_mm, slope_mm_s, True)
        if not self._take_images(time_s + self._step_s):
            self._publish(*self._answer())

    def _take_images(self, until_s: float) -> bool:
        """With no camera to set the pace, `until_s` is infinite and the images set it."""
        senses, taken = self._senses, False
        while self._waiting and self._waiting[0][1] <= until_s:
            sensor, time_s, position_mm, slope_mm_s = self._waiting.popleft()
            paces = until_s == math.inf and time_s > senses.time_s + self._step_s / 2
            if paces:
                self._step_blindly(time_s, self._height_mm)
                if self._camera:
                    self._step(time_s, self._height_mm, 0.0, False)
            senses.image(time_s, position_mm, slope_mm_s)
            if paces and not self._camera:
                self._step(time_s, 0.0, 0.0, False)
            else:
                senses.read(self._network.inputs)
            network_mm, widths_mm = self._answer()
            correction_mm = None
            if self._regression and sensor == self._imager:
                correction_mm = self._correct(self._regression, time_s, position_mm, network_mm, widths_mm)
            self._publish(network_mm, widths_mm, correction_mm)
            taken = True
        return taken

    def _step_blindly(self, time_s: float, height_mm: float) -> None:
        """Take the steps that are missing before this time, with the surrogate on a straight line."""
        gap_s = time_s - self._senses.time_s
        if 1.5 * self._step_s < gap_s < math.inf:
            steps = round(gap_s / self._step_s)
            seen = gap_s < self._heights.period_s + _SILENT_S
            for back in range(min(steps - 1, _MOST_BLIND_STEPS), 0, -1):
                share = back / steps
                self._step(time_s - share * gap_s, height_mm + share * (self._height_mm - height_mm), 0.0, seen)

    def _step(self, time_s: float, height_mm: float, slope_mm_s: float, seen: bool) -> None:
        self._senses.step(time_s, height_mm, slope_mm_s, seen, self._network.inputs)
        self._network.step()

    def _answer(self) -> tuple[Floats, Floats]:
        answer, senses = self._network.answer(), self._senses
        count = len(LEADS_S)
        return senses.base_mm + answer[:count] * senses.scale_mm, np.exp(answer[count:]) * senses.scale_mm

    def _correct(
        self, regression: Regression, time_s: float, position_mm: Floats, network_mm: Floats, widths_mm: Floats
    ) -> Floats | None:
        senses = self._senses
        if math.isnan(sum(position_mm.tolist())):
            position_mm = np.where(np.isnan(position_mm), at(time_s - senses.time_s).dot(network_mm), position_mm)
        scale_mm = math.hypot(*senses.scale_mm.tolist())
        height_mm = scale_mm * senses.height
        correction_mm = regression.add(time_s, position_mm, height_mm, senses.time_s, network_mm, widths_mm, scale_mm)
        if correction_mm is not None:
            self._corrected_s = time_s
            if self._blend:
                self._blend.hold(senses.time_s, correction_mm, network_mm)
        return correction_mm

    def _publish(self, network_mm: Floats, widths_mm: Floats, correction_mm: Floats | None = None) -> None:
        origin_s, blend = self._senses.time_s, self._blend
        offers_mm, positions_mm = None, network_mm
        if blend:
            if origin_s < blend.origin_s + 2.0:
                offers_mm, positions_mm = blend.apply(origin_s, network_mm)
        elif correction_mm is not None:
            positions_mm = network_mm + correction_mm
        if self._imaged_s >= self._first_s + _READY_S:
            self._newest = Forecast(self._now_s, origin_s, network_mm, widths_mm, offers_mm, positions_mm)
            self._forecasts.append(self._newest)
