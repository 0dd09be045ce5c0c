"""Measures an outside gating system's beam-on and beam-off delays from sinusoids of several periods."""

from hil.latency.estimate import Estimate, Latency, analyse
from hil.latency.machine_file import Sensor, save_delays
from hil.latency.measuring import measure
from hil.latency.recording import BeamRecording, read_recording

__all__ = ["BeamRecording", "Estimate", "Latency", "Sensor", "analyse", "measure", "read_recording", "save_delays"]
