"""The studies and models that jobs may name. They are stored whole, so a worker needs no file."""

import io
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.files import output_folder, replacing
from omop_ensemble.jobs.schema import QueueSchema
from omop_ensemble.learn.grid import check_models
from omop_ensemble.model_file.archive import read_model, write_model
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.study.file import SourceText, StudyFile, parse_study, read_cohorts, read_study
from omop_ensemble.workflows.models import new_model_path, open_model

MAX_MODEL_BYTES = 400 * 2**20  # it travels in hexadecimal, and a statement holds 1 GB
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,62}")  # without @, which marks the models of jobs


@dataclass(frozen=True)
class Entry:
    """A study or a model, as it is stored."""

    study: SourceText | None = None
    model: bytes | None = None
    cohorts: SourceText | None = None
    allow_sql: bool = False

    @property
    def kind(self) -> str:
        return "study" if self.study else "model"

    def study_file(self) -> StudyFile:
        assert self.study
        return parse_study(self.study.text, self.study.name, self.study.linked.__getitem__)

    def trained(self, name: str) -> TrainedModel:
        assert self.model
        return open_model(read_model(io.BytesIO(self.model), name), self.cohorts, self.allow_sql)


def study_entry(path: Path) -> Entry:
    study_file = read_study(path)
    with study_file.locating():
        check_models(study_file.study)
    # A study is the user's own, so its SQL needs no consent, here or in the models it gives.
    return Entry(study=SourceText(path.name, study_file.text, study_file.linked), allow_sql=True)


def model_entry(path: Path, cohorts: Path | None, allow_sql: bool) -> Entry:
    own = read_cohorts(cohorts) if cohorts else None
    return Entry(model=zipped(open_model(path, own, allow_sql)), cohorts=own, allow_sql=allow_sql)


def zipped(model: TrainedModel) -> bytes:
    file = io.BytesIO()
    write_model(model, file)
    if file.tell() > MAX_MODEL_BYTES:
        raise InputError(
            f"The model is larger than the queue's limit of {MAX_MODEL_BYTES // 2**20} MB. "
            "Train fewer or smaller models, or schedule the plain commands."
        )
    return file.getvalue()


class Registry:
    def __init__(self, schema: QueueSchema) -> None:
        schema.require_owner()
        self._db, self._table = schema.db, schema.sql("registry")

    def register(self, name: str, entry: Entry, replace: bool = False) -> None:
        name = name.lower()
        if not _NAME.fullmatch(name):
            raise InputError("A name has up to 63 letters, digits, dots, dashes and underscores.")
        with self._db.transaction():
            self._db.execute(f"LOCK TABLE {self._table} IN SHARE ROW EXCLUSIVE MODE")
            if name in self._latest(entry.kind) and not replace:
                raise InputError(
                    f"A {entry.kind} is registered as '{name}' already. Choose another name, or "
                    "give --replace to have later jobs use this one."
                )
            self.add(name, entry)

    def add(self, name: str, entry: Entry) -> None:
        study, cohorts = (
            json.dumps(asdict(s)) if s else None for s in (entry.study, entry.cohorts)
        )
        model = entry.model.hex() if entry.model else None
        text = self._db.literal
        self._db.execute(
            f"INSERT INTO {self._table} (kind, name, study, model, cohorts, allow_sql) VALUES "
            f"({text(entry.kind)}, {text(name)}, {text(study)}, decode({text(model)}, 'hex'), "
            f"{text(cohorts)}, {entry.allow_sql})"
        )

    def entry(self, registry_id: int) -> Entry:
        [(study, model, cohorts, allow_sql)] = self._db.rows(
            f"SELECT study, model, cohorts, allow_sql FROM {self._table} "
            f"WHERE registry_id = {registry_id}"
        )
        return Entry(
            study and SourceText(**study),
            model and bytes(model),
            cohorts and SourceText(**cohorts),
            allow_sql,
        )

    def fetch(self, name: str, out: Path) -> Path:
        """Writes a registered model's file into a folder."""
        models = self._latest("model")
        if name.lower() not in models:
            raise InputError(f"No model is registered as '{name}'. {suggest(name, models)}")
        entry = self.entry(models[name.lower()])
        assert entry.model
        path = new_model_path(output_folder(out), entry.trained(name))
        with replacing(path) as draft:
            draft.write_bytes(entry.model)
        return path

    def _latest(self, kind: str) -> dict[str, int]:
        return dict(
            self._db.rows(
                f"SELECT name, MAX(registry_id) FROM {self._table} "
                f"WHERE kind = {self._db.literal(kind)} GROUP BY name"
            )
        )
