"""A breathing trace whose truth is known, and ways to save it."""

import numpy as np

from sim.motion.files import RecordedPatient
from sim.motion.files.motion import read_motion

TIMES_S = np.arange(301) / 5
HEIGHT = np.sin(np.pi * TIMES_S / 4) ** 4
"""From 0 at exhale to 1 at inhale, with a period of 4 s."""
LR, SI, AP, SURROGATE = (np.round(size * HEIGHT + offset, 3) for size, offset in ((1, 0), (-12, 2), (3, -1), (6, 0)))
TARGET = np.column_stack([LR, SI, AP])

VXP_HEADER = """[Header]
CRC=1
Version=1.6
Data_layout=amplitude,phase,timestamp,validflag,ttlin,mark,ttlout
Patient_ID=ZX998877
Date=03-04-1987
Total_study_time=60
Samples_per_second=5
Scale_factor=10.0
[Data]"""


def text(header, *columns, between=","):
    rows = [
        between.join(cell if isinstance(cell, str) else f"{cell:.13g}" for cell in row)
        for row in zip(*columns, strict=True)
    ]
    return "\n".join([header] * bool(header) + rows) + "\n"


def own_csv():
    return text("time_s,lr_mm,si_mm,ap_mm,surrogate_mm", TIMES_S, LR, SI, AP, SURROGATE)


def vxp(header=VXP_HEADER, flags=None):
    flags = [(flags or {}).get(row, 0) for row in range(len(TIMES_S))]
    marks = ["1,P,0" if row % 20 == 10 else "1,,0" for row in range(len(TIMES_S))]
    return text(header, -SURROGATE / 10, TIMES_S % 4, 185_000 + np.round(1000 * TIMES_S), flags, marks)


def save(folder, content, name="trace.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, **options):
    return read_motion(RecordedPatient(trace=save(folder, content), **options))
