"""Finds where a table's numbers start, and the header above them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from sim.motion.files.cells import Row, is_blank, is_number, is_text
from sim.motion.files.names import parse_name, unit_of
from sim.motion.files.source import MAX_COLUMNS, NumberedRow, spread

_COMMENT = re.compile(r"\s*(#(?![A-Za-z/0]+[!?]|N/A|NV\b)|%|//)")
_SETTING = re.compile(r"[^(\[]*[=:]")


@dataclass(frozen=True)
class Heading:
    start: int
    """The number of the first row of data."""
    names: list[str]
    """Empty where there is no header."""
    above: list[Row]
    """Every row before the data. These may identify a patient, so they are never quoted."""
    sample: list[Row]
    width: int


def is_comment(row: Row) -> bool:
    return bool(row) and isinstance(row[0], str) and _COMMENT.match(row[0]) is not None


def find_heading(head: list[NumberedRow], spaced: bool) -> Heading | None:
    """The heading of a table that starts with these rows, or None if they hold no numbers.

    `spaced` says that spaces part the cells, so that the words of a title look like the names of columns.
    """
    filled = [(number, row) for number, row in head if not all(map(is_blank, row))]
    body = [row for _, row in filled if not is_comment(row)]
    sample = [row for row in spread(body) if any(map(is_number, row))]
    counts = Counter(index for row in sample for index, cell in enumerate(row) if is_number(cell))
    numeric = [index for index, count in counts.items() if 2 * count > len(sample)]

    def is_data(row: Row) -> bool:
        cells = [row[index] for index in numeric if index < len(row)]
        numbers = sum(map(is_number, cells))
        return not is_comment(row) and numbers >= min(2, len(numeric)) and numbers > sum(map(is_text, cells))

    first = next((index for index, (_, row) in enumerate(filled) if is_data(row)), None) if numeric else None
    if first is None:
        return None
    widest = max(map(len, sample)) if spaced else MAX_COLUMNS
    names, after = _header([row for _, row in filled[:first]], numeric, widest)
    # Between a header and the first full row there may be rows with empty cells.
    first = next((index for index in range(after, first) if names and any(map(is_number, filled[index][1]))), first)
    start = filled[first][0]
    sample = [row for _, row in filled[first : first + 5] if not is_comment(row) and is_data(row)] + sample
    width = len(names) or max(len(_trimmed(row)) for row in sample)
    return Heading(start, names, [row for _, row in filled[:first]], sample, width)


def _trimmed(row: Row) -> Row:
    return row[: max((index + 1 for index, cell in enumerate(row) if not is_blank(cell)), default=0)]


def _texts(row: Row, width: int) -> list[str]:
    texts = ["".join(filter(str.isprintable, " ".join(str(cell).split()))) for cell in _trimmed(row)]
    if is_comment(row):  # as NumPy and MATLAB write a header
        texts[0] = texts[0].lstrip("#%/ ")
        return texts if texts[0] or len(texts) == width else texts[1:]
    return texts


def _header(above: list[Row], numeric: list[int], widest: int) -> tuple[list[str], int]:
    """The names of the columns, and the index of the row after them."""
    rows = [_texts(row, max(numeric) + 1) for row in above]

    def merit(index: int) -> tuple[int, int]:
        row = rows[index]
        if _SETTING.match(row[0] if row else "") or _is_units(row) or sum(map(bool, row)) < min(2, len(numeric)):
            return -1, index
        return sum(parse_name(name).role is not None for name in row), index

    known, best = max(map(merit, range(len(rows))), default=(-1, 0))
    if known <= 0:
        best = len(rows) - 1 - (len(rows) > 1 and _is_units(rows[-1]))
        if best < 0 or not _heads(rows[best], numeric, widest) or is_comment(above[best]):
            return [], len(rows)
    elif known == 1 and not _heads(rows[best], numeric, widest) and len(rows[best]) != max(numeric) + 1:
        return [], len(rows)  # a title that happens to hold a word such as "time"
    if best + 1 < len(rows) and _is_units(rows[best + 1]):
        pairs = zip_longest(rows[best], rows[best + 1], fillvalue="")
        return [_with_unit(name, unit) for name, unit in pairs], best + 2
    return rows[best], best + 1


def _heads(row: list[str], numeric: list[int], widest: int) -> bool:
    """Whether the row has text over each column of numbers."""
    named = all(index < len(row) and is_text(row[index]) for index in numeric)
    return named and not _SETTING.match(row[0]) and len(row) <= widest


def _is_units(row: list[str]) -> bool:
    return any(map(unit_of, row)) and not any(parse_name(cell).role for cell in row if not unit_of(cell))


def _with_unit(name: str, unit: str) -> str:
    spelled = unit_of(unit)
    return f"{name} ({unit.strip('()[]')})" if spelled and spelled != parse_name(name).unit else name
