"""Can this patient be gated? `inspect("trace.csv")` measures the breathing and gives a verdict."""

from sim.inspection.inspecting import Inspection, inspect, inspect_all

__all__ = ["Inspection", "inspect", "inspect_all"]
