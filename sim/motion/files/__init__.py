"""Trace files: reading what clinics' systems and spreadsheets write, and writing for other phantoms."""

from sim.motion.files.cohort import patient_for, trace_files
from sim.motion.files.options import RecordedPatient
from sim.motion.files.patient import read_patient, read_trace

__all__ = ["RecordedPatient", "patient_for", "read_patient", "read_trace", "trace_files"]
