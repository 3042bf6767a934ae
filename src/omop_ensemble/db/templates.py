"""Renders the Jinja templates in `sql/`."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from omop_ensemble.db.base import Database
from omop_ensemble.resources import shipped


def render(db: Database, template: str, /, **values: object) -> str:
    """Values are inserted as they are: text and dates must pass through `db.literal`."""
    return _environment(db.dialect).get_template(template).render(db=db, **values)


@cache
def _environment(dialect: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(shipped("sql")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["dialect"] = dialect
    return environment
