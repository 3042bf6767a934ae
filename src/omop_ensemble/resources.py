"""Where the shipped `sql`, `studies` and `synthetic_omop` folders are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parent


def shipped(folder: Literal["sql", "studies", "synthetic_omop"]) -> Path:
    """The copy inside an installed wheel, or else the checkout's own folder."""
    bundled = _PACKAGE / "_bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parents[1]) / folder
