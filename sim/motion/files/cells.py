"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from sim.motion.files.names import unit_of

Cell = str | float
Row = list[Cell]
Mark = Literal["point", "comma"]

_MISSING = re.compile(
    r"[-?.]*|n/?a|n\.a\.|-?nan(\(ind\))?|null|none|missing|lost|[-+]?inf(inity)?|#(n/a|nv|[a-z/0]+[!?])"
)
_SWITCHES = {"on": 1.0, "off": 0.0, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_POINT = re.compile(r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.ASCII)
_COMMA = re.compile(r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+)(?:e[-+]?\d+)?", re.ASCII)
_FROM_POINT = str.maketrans("", "", ",' ")
_FROM_COMMA = str.maketrans(",", ".", ".' ")
_LOOKALIKES = str.maketrans("−–—\N{HYPHEN}\N{RIGHT SINGLE QUOTATION MARK}", "----'")
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_WITH_UNIT = re.compile(r"(.*\d) ?([a-zμ]{1,7})")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[t ]\d")
_LONGEST = 60


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_number(cell: Cell) -> bool:
    value = number(cell, "point", unit_in(cell))
    return value is not None and not math.isnan(value)


def is_text(cell: Cell) -> bool:
    """Neither a number nor a way to say that one is missing."""
    return number(cell, "point", unit_in(cell)) is None


def is_clock(cell: Cell) -> bool:
    return isinstance(cell, str) and _seconds(_tidy(cell)) is not None


def unit_in(cell: Cell) -> str:
    """The unit that is typed after the number in a cell, or nothing."""
    match = _WITH_UNIT.fullmatch(_tidy(cell)) if isinstance(cell, str) else None
    return unit_of(match[2]) if match else ""


def number(cell: Cell, mark: Mark | None, unit: str = "") -> float | None:
    """The cell's value: NaN if it is missing, None if it cannot be read. `mark` settles cases such as 1,234."""
    if not isinstance(cell, str):
        return cell
    text = _tidy(cell)
    if _MISSING.fullmatch(text):
        return math.nan
    if unit and (match := _WITH_UNIT.fullmatch(text)) and unit_of(match[2]) == unit:
        text = match[1]
    point, comma = _readings(text)
    if point is None and comma is None:
        return _SWITCHES.get(text, _seconds(text))
    if point is None or comma is None or point == comma:
        return comma if point is None else point
    if mark is None and "," in text:
        return None
    return comma if mark == "comma" else point


def decimal_mark(cells: Iterable[Cell]) -> Mark | None:
    """The mark of most of the cells that can be read in one way only."""
    readings = [_readings(_tidy(cell)) for cell in cells if isinstance(cell, str)]
    votes = sum((comma is None) - (point is None) for point, comma in readings)
    return "point" if votes > 0 else "comma" if votes < 0 else None


def _tidy(text: str) -> str:
    text = text.partition(" #")[0].strip()[: _LONGEST + 1]
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)).lower()


def _readings(text: str) -> tuple[float | None, float | None]:
    """The value with a decimal point and with a decimal comma."""
    if len(text) > _LONGEST:
        return None, None
    if text.endswith((")", "-")) and (negative := _NEGATIVE.fullmatch(text)):
        text = f"-{negative[1] or negative[2]}"
    return (
        float(text.translate(_FROM_POINT)) if _POINT.fullmatch(text) else None,
        float(text.translate(_FROM_COMMA)) if _COMMA.fullmatch(text) else None,
    )


def _seconds(text: str) -> float | None:
    """The value of a clock, such as 01:02.5, 14:01:02.5 or 2024-05-01 14:01:02.5."""
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if not _DATE.match(text):
        return None
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
