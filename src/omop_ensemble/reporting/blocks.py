"""The parts that a page is made of. The template escapes all of their text."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
lazy import vl_convert

Spec = dict[str, Any]
FIGURE_WIDTHS = {False: 480, True: 780}  # outside a page, by whether the figure is wide
_MARGIN = 24  # room for labels where the viewer has only a wider font


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    rows: pd.DataFrame  # of text
    caption: str = ""
    text_columns: int = 1  # the later columns hold numbers
    folded: bool = False
    strong: Iterable[str] = ()  # cells to set in bold
    models: Sequence[str] = ()  # for each row, the model with which it shows


@dataclass(frozen=True, repr=False)
class Figure:
    """A Vega-Lite chart, which `spec` defines for the page, the export and a notebook alike."""

    kind: ClassVar[str] = "figure"
    name: str
    title: str
    caption: str
    spec: Spec
    wide: bool = False

    def __repr__(self) -> str:
        return f"<Figure {self.name}: {self.title}>"

    def svg(self) -> str:
        # The page says which model is picked; a figure on its own has to.
        picked = [p["value"] for p in self.spec["params"] if self.spec["usermeta"]["one_model"]]
        title = {"text": self.title, "subtitle": picked[:1], "anchor": "start"}
        spec = self.spec | {"title": title, "width": FIGURE_WIDTHS[self.wide], "padding": _MARGIN}
        return vl_convert.vegalite_to_svg(json.dumps(spec), allowed_base_urls=[])

    def save(self, path: str | Path) -> None:
        """Writes the figure as SVG."""
        Path(path).write_text(self.svg(), encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg()


@dataclass(frozen=True)
class Findings:
    kind: ClassVar[str] = "findings"
    rows: pd.DataFrame  # topic, level, finding and detail


@dataclass(frozen=True)
class ThresholdControl:
    kind: ClassVar[str] = "threshold"


@dataclass(frozen=True)
class Listing:
    kind: ClassVar[str] = "listing"
    title: str
    text: str


Block = Text | Table | Figure | Findings | ThresholdControl | Listing


@dataclass(frozen=True)
class Section:
    name: str
    label: str  # in the table of contents
    title: str
    blocks: list[Block] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, label: str, title: str, *blocks: Block | None) -> Section:
        """Leaves out what has nothing to show."""
        kept = [b for b in blocks if b and not (isinstance(b, Table | Findings) and b.rows.empty)]
        return cls(name, label, title, kept)
