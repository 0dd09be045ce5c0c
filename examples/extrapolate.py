"""A predictor that carries the target on at its last velocity: --predictor extrapolate.py:Extrapolate"""

import numpy as np


class Extrapolate:
    def __init__(self, damping: float = 0.7) -> None:
        self.damping = damping
        self.frames: list = []

    def observe(self, observation) -> None:
        if observation.sensor == "mr":
            self.frames = [*self.frames[-1:], observation]

    def forecast(self, times_s):
        if len(self.frames) < 2:
            return None  # not ready, so the beam is held
        before, last = self.frames
        velocity = (last.value - before.value) / (last.measured_s - before.measured_s)
        return last.value + self.damping * np.outer(times_s - last.measured_s, velocity)
