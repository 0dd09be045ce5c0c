"""One predictor for any mix of MR, IR and kV, which keeps learning during treatment."""

from sim.predictors.fusion.predictor import Fusion

__all__ = ["Fusion"]
