"""Opening a trained model for use at a site, and combining those of several sites."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from omop_ensemble.errors import InputError, spelled
from omop_ensemble.files import output_folder, replacing
from omop_ensemble.model_file.archive import read_model, write_model
from omop_ensemble.model_file.combining import combined
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.model_file.plp import read_plp_model
from omop_ensemble.study.file import SourceText

ModelSource = str | Path | TrainedModel
MODEL_FILE = "model.zip"
_GIVE_COHORTS = (
    "Give --cohorts FILE, with lines such as `target: {entry: {table: cohort, id: 1}}` and "
    "`outcome: {table: cohort, id: 2}`."
)


def open_model(
    source: ModelSource, cohorts: str | Path | SourceText | None, allow_sql: bool
) -> TrainedModel:
    model = _read(source)
    study_file = model.study_file.with_cohorts(cohorts) if cohorts else model.study_file
    if model.origin.needs_cohorts and len(study_file.replaced) < 2:
        raise InputError(f"This model knows its target and outcome only by number. {_GIVE_COHORTS}")
    events = study_file.study.events()
    carried = [spelled(key) for key, e in events if e.sql and key[0] not in study_file.replaced]
    if carried and not allow_sql:
        raise InputError(
            f"The model carries SQL, at {', '.join(carried)}. Read it in the file's study.yaml and "
            "manifest.json; if you trust it, give --allow-sql."
        )
    return replace(model, study_file=study_file)


def require_scorable_target(model: TrainedModel) -> None:
    entry = model.study_file.study.target.entry
    if (entry.table or entry.sql) and "target" not in model.study_file.replaced:
        raise InputError(
            "The model's target is a ready cohort, which may have been chosen with knowledge of "
            f"the future, so scoring needs a cohort of its own. {_GIVE_COHORTS}"
        )


def assumed_tables(model: TrainedModel, cdm_id: str) -> list[str]:
    """A cohort's number means something only at its own site."""
    study_file = model.study_file
    return [
        f"The table {event.table} is taken to hold the same cohort here as where the model learnt."
        for key, event in study_file.study.events()
        if event.table and key[0] not in study_file.replaced
        if cdm_id not in model.origin.learnt_until
    ]


def require_own_prior_outcomes(model: TrainedModel, cdm_id: str) -> None:
    study = model.study_file.study
    is_assumed = (
        "outcome" not in model.study_file.replaced and cdm_id not in model.origin.learnt_until
    )
    if study.outcome.table and study.population.prior_outcome == "drop" and is_assumed:
        raise InputError(
            "Patients with a prior outcome get no risk, and the model knows its outcome only as a "
            f"table of another site. {_GIVE_COHORTS}"
        )


def new_model_path(folder: Path, model: TrainedModel) -> Path:
    """Never that of another model: it may be the very one that this was made from."""
    path = folder / MODEL_FILE
    return path.with_stem(f"model-{model.origin.model_id}") if path.exists() else path


def combine(models: Sequence[str | Path], out: str | Path) -> Path:
    """Writes a model file whose risk is the mean of these models' risks, and returns its path."""
    model = combined({f"site_{n}": _read(source) for n, source in enumerate(models, start=1)})
    path = new_model_path(output_folder(out), model)
    with replacing(path) as draft:
        write_model(model, draft)
    return path


def _read(source: ModelSource) -> TrainedModel:
    if isinstance(source, TrainedModel):
        return source
    path = Path(source).expanduser()
    if (path / MODEL_FILE).exists():
        path /= MODEL_FILE
    return read_plp_model(path) if path.is_dir() else read_model(path, str(path))
