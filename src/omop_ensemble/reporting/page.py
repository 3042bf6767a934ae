"""A report as one HTML file that needs nothing else."""

from base64 import b64encode
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
lazy import vl_convert

from omop_ensemble.files import replacing
from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Section
from omop_ensemble.reporting.charts.base import records
from omop_ensemble.reporting.sections import figures, sections
from omop_ensemble.reporting.sections.summary import summary
from omop_ensemble.reporting.view import View
from omop_ensemble.results.result import Result

REPORT_FILE = "report.html"
_KINDS = {"run": "Model development", "validate": "External validation", "score": "Scoring"}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def write_report(result: Result, path: Path) -> None:
    """The site's own report, with exact counts, readable by its owner only."""
    view = View.of(result)
    write_text(path, page(view, sections(view)))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def page(view: View, parts: list[Section]) -> str:
    charts = {name: figure.spec for name, figure in figures(parts).items()}
    script = _script() if charts else ""
    return _TEMPLATES.get_template("report.html").render(
        view=view,
        title=words.heading(view.run["study"]),
        kind=_KINDS.get(view.run["kind"], view.run["kind"]),
        summary=summary(view),
        sections=parts,
        embedded=_embedded(view) | {"charts": charts} if charts else None,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def summary_html(view: View) -> str:
    """The first screen alone, for a notebook."""
    return _TEMPLATES.get_template("notebook.html").render(summary=summary(view), view=view)


def _embedded(view: View) -> dict[str, Any]:
    size = view.size(view.split)
    points = view.operating_points
    rules = points["rule"].map(words.threshold_rule, na_action="ignore")
    return {
        "points": records(points.assign(rule=rules)),
        "entries": 0 if size is None else int(size["entries"]),
        "cases": 0 if size is None else int(size["cases"]),
    }


def _script() -> str:
    own = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    return f"{_vega()}\n{own}"


@cache
def _vega() -> str:
    """Bundling takes over a second, so its result is kept where compiled code is, if it can be."""
    kept = Path(__file__).with_name("__pycache__") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_bytes().decode()

    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(OSError):
        kept.parent.mkdir(exist_ok=True)
        write_text(kept, bundle)
    return bundle
