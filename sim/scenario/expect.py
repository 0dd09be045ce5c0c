"""Conditions on metrics, such as `>= 90` or `>= 88 and <= 95`."""

import operator
import re
from collections.abc import Callable

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "≥": operator.ge,
    "<=": operator.le,
    "≤": operator.le,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_CLAUSE = re.compile(rf"\s*({'|'.join(_COMPARISONS)})\s*([-+]?(?:\d+(?:\.\d*|,\d\d?)?|\.\d+)(?:e[-+]?\d+)?)\s*(\S*)\s*")


def clauses(condition: str, unit: str) -> list[tuple[str, float]]:
    """The comparisons in a condition on a metric that has this unit."""
    matches = [_CLAUSE.fullmatch(part) for part in condition.lower().split("and")]
    found = [(match[1], float(match[2].replace(",", "."))) for match in matches if match and match[3] in ("", unit)]
    if len(found) < len(matches):
        scale = f", with the number in {unit}" if unit else ""
        raise ValueError(f'write a condition such as ">= 90" or ">= 88 and <= 95"{scale}')
    return found


def holds(condition: str, unit: str, value: float | None) -> bool:
    """Whether a value meets a condition. A missing value meets none."""
    return value is not None and all(_COMPARISONS[sign](value, bound) for sign, bound in clauses(condition, unit))
