"""Creating a queue, and saying who may submit to it."""

from collections.abc import Iterable

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.jobs.schema import FORMAT_VERSION, QueueSchema
from omop_ensemble.results.store import Store


def install(schema: QueueSchema, submitters: Iterable[str] = ()) -> None:
    """All or nothing. A queue that is there already keeps its jobs, and gains the submitters."""
    db = schema.db
    db.claim("setting up", wait=True)
    with db.transaction():
        if schema.is_installed():
            schema.check()
            schema.require_owner()
        else:
            _create(schema)
        roles = [role for (role,) in db.rows("SELECT rolname FROM pg_roles")]
        for given in submitters:
            role = given if given in roles else given.lower()
            if role not in roles:
                raise InputError(f"There is no role '{given}'. {suggest(given, roles)}")
            schema.run("grant", role=db.quote(role))
    db.release("setting up")


def _create(schema: QueueSchema) -> None:
    db = schema.db
    if schema.name in db.catalog():
        raise InputError(
            f"The schema {schema.name} holds other tables. Give another --results-schema."
        )
    store = Store(db, schema.results_schema)
    store.create_missing()
    # IF NOT EXISTS would ask for the right to create, even of a schema that a DBA made for us.
    if not db.has_schema(schema.name):
        db.execute(f"CREATE SCHEMA {db.quote(schema.name)}")
    schema.run("tables", format_version=FORMAT_VERSION)
    schema.run("submit_function")
    schema.run("monitoring", store=store)
