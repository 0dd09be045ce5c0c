"""Reads a recorded patient."""

import hashlib
from pathlib import Path

import numpy as np

from sim.motion.files.cohort import patient_for
from sim.motion.files.options import RecordedPatient
from sim.motion.trace import Curve, Trace


def read_patient(patient: RecordedPatient) -> Trace:
    surrogate = None
    if patient.trace.suffix == ".csv":
        table = np.genfromtxt(patient.trace, delimiter=",", names=True)
        names, times_s = table.dtype.names or (), table["time_s"]
        values = np.column_stack([table[n] if n in names else 0 * times_s for n in ("lr_mm", "si_mm", "ap_mm")])
        if "surrogate_mm" in names:
            surrogate = Curve(times_s - times_s[0], table["surrogate_mm"])
    else:
        rows = np.loadtxt(patient.trace)
        times_s, values = rows[:, 0], rows[:, 1:4]
    if patient.surrogate:
        rows = np.loadtxt(patient.surrogate)
        surrogate = Curve(rows[:, 0] - times_s[0], rows[:, 1])
    hashes = {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in (patient.trace, patient.surrogate) if f}
    return Trace(Curve(times_s - times_s[0], values), surrogate, recorded=True, sha256=hashes)


def read_trace(path: Path | str) -> Trace:
    return read_patient(patient_for(path))
