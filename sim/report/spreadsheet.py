"""CSV that a spreadsheet opens without running any of it."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from sim.report.atomic import open_atomic

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers keep every digit. None and NaN are empty cells. Text that looks like a formula gets a leading `'`."""
    with open_atomic(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value
