"""The tracking paper's convolutional model: a reference network, fine-tuned on each patient."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import torch

from sim.arrays import Floats
from sim.errors import InputError
from sim.predictors import convnet, neural
from sim.predictors.correlation import CorrelationPredictor, Examples, Model, between
from sim.predictors.windows import heights_at

_EPOCHS = 5
_LEARNING_RATES = (5e-4, 1e-4)
_BATCH = 32
_USUAL_GAP_S = 1.0


class Cnn(CorrelationPredictor):
    """Each marker gives a forecast, and they are averaged. `weights` names a file that `hil train cnn` wrote."""

    lags_s = -convnet.RECENT_S

    def __init__(self, weights: Path | None = None) -> None:
        self._reference, self.trained_on = convnet.load(weights or convnet.REFERENCE)

    def fit(self, examples: Examples) -> Model:
        end_s = self._history_end(examples.times_s)
        history = neural.tensor(heights_at(self.markers, end_s + convnet.HISTORY_S))
        detections = neural.tensor(between(examples.times_s, examples.positions_mm, end_s + convnet.DETECTIONS_S))
        detections = detections.expand(len(history), -1, -1)
        heights, positions = neural.tensor(examples.heights_mm), neural.tensor(examples.positions_mm)
        # It stays in evaluation mode: one patient's batches would spoil the statistics of the normalisations.
        network = deepcopy(self._reference)
        with neural.repeatable(self.context.rng):
            optimiser = neural.Adam(network)
            images = max(1, round(_BATCH / len(history)))
            batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(positions)).split(images)]
            for batch, rate in zip(batches, np.linspace(*_LEARNING_RATES, len(batches)).tolist(), strict=True):
                errors = network(network.summarise(history, detections), heights[:, batch]) - positions[batch]
                optimiser.step(errors.abs().mean(), rate)
            with torch.no_grad():
                return convnet.folded(network, network.summarise(history, detections))

    def _history_end(self, times_s: Floats) -> float:
        """The last image that ends 12 s with the markers in view, passing over stretches that lack images."""
        best_gap_s, best_s = np.inf, None
        for last in range(len(times_s) - 1, -1, -1):
            start_s = times_s[last] + convnet.DETECTIONS_S[0]
            inside_s = times_s[np.searchsorted(times_s, start_s) : last + 1]
            gap_s = round(np.diff(inside_s, prepend=start_s).max(), 2)
            if gap_s < best_gap_s and np.isfinite(heights_at(self.markers, times_s[last] + convnet.HISTORY_S)).all():
                best_gap_s, best_s = gap_s, float(times_s[last])
                if gap_s <= _USUAL_GAP_S:
                    break
        if best_s is None:
            raise InputError("it needs 13 s of training with the markers in view: make the training longer")
        return best_s
