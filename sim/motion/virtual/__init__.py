"""Virtual patients: seeded breathing in 3D, with a surrogate."""

from sim.motion.virtual.patient import VirtualPatient
from sim.motion.virtual.presets import PRESETS, Preset
from sim.motion.virtual.signals import cough_shape
from sim.motion.virtual.synthesis import breathe

__all__ = ["PRESETS", "Preset", "VirtualPatient", "breathe", "cough_shape"]
