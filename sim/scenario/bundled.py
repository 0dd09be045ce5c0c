"""The scenarios that ship with the package."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "scenarios"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
