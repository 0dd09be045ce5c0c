"""Words what is wrong with a scenario, with the file and line of the key."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sim.errors import InputError, suggest
from sim.scenario.reading import KeyPath, Origins
from sim.scenario.section import BadKey

_SHOWN = 8


def located(origins: Origins, path: KeyPath, message: str) -> str:
    """The message behind the place of this key, or of the nearest section above it that was written down."""
    place = next((origins[path[:end]] for end in range(len(path), -1, -1) if path[:end] in origins), "scenario")
    return f"{place}: {'.'.join(path)}: {message}" if path else f"{place}: {message}"


def explain(error: ValidationError, origins: Origins, under: KeyPath = ()) -> InputError:
    lines = dict.fromkeys(_line(details, origins, under) for details in error.errors())
    return InputError("\n".join(list(lines)[:_SHOWN]))


def _line(details: ErrorDetails, origins: Origins, under: KeyPath) -> str:
    path = under + tuple(str(part) for part in details["loc"] if not str(part).startswith(("<", "[")))
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, BadKey):
        path += tuple(cause.key.split("."))
    return located(origins, path, reason(details))


def reason(details: ErrorDetails) -> str:
    """One of pydantic's errors in the user's terms."""
    given = details["input"]
    if cause := details.get("ctx", {}).get("error"):
        return str(cause)
    if details["type"] == "missing":
        return "this is missing: add it"
    if details["type"] == "literal_error":
        choices = details["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"'{given}' is not one of the choices. {suggest(str(given), choices)}"
    if details["type"] in ("model_type", "dict_type"):
        return f"expected keys and values, such as {{key: value}}, not {given!r}"
    if details["type"] in ("tuple_type", "list_type"):
        return f"expected a list, such as [a, b], not {given!r}"
    message = details["msg"].replace("Input should", "it should")
    if details["type"].startswith(("less_than", "greater_than")) and not isinstance(given, int):
        return f"{message} (in s, mm, Hz or %), not {given}"
    return message if isinstance(given, dict | list) else f"{message}, not {given!r}"
