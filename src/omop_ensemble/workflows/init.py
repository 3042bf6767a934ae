"""A study file to edit, with the schema that gives editors completion."""

import json
from pathlib import Path

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.files import output_folder
from omop_ensemble.resources import shipped
from omop_ensemble.study.definition import Study

SCHEMA_FILE = "study.schema.json"


def init(template: str = "starter", out: str | Path = "study.yaml") -> Path:
    """Writes one of the shipped studies to `out`, a new file or a folder, and returns its path."""
    templates = {path.stem: path for path in sorted(shipped("studies").glob("*.yaml"))}
    if template not in templates:
        raise InputError(f"There is no template '{template}'. {suggest(template, templates)}")
    path = Path(out).expanduser()
    if path.suffix.lower() not in {".yaml", ".yml"}:
        path /= "study.yaml"
    if path.exists():
        raise InputError(f"{path} exists already. Name another file with --out.")
    schema = json.dumps(Study.model_json_schema(), indent=1)
    (output_folder(path.parent) / SCHEMA_FILE).write_text(schema, encoding="utf-8")
    text = templates[template].read_text(encoding="utf-8")
    path.write_text(f"# yaml-language-server: $schema={SCHEMA_FILE}\n{text}", encoding="utf-8")
    return path
