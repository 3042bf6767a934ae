import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import omop_ensemble
from omop_ensemble import InputError
from omop_ensemble.db.connect import open_database
from omop_ensemble.extraction.domains import DOMAINS
from omop_ensemble.workflows import score as scoring
from tests.support.eunomia import EUNOMIA
from tests.support.results import altered, risks, stored

DAY = "2014-06-30"
NOTHING_LATER = [
    *(f"DELETE FROM {d.table} WHERE {d.start} > '{DAY}'" for d in DOMAINS.values()),
    f"DELETE FROM observation_period WHERE observation_period_start_date > '{DAY}'",
    *(
        f"UPDATE {table} SET {end} = '{DAY}' WHERE {end} > '{DAY}'"
        for table, end in [
            ("observation_period", "observation_period_end_date"),
            *((d.table, d.end) for d in DOMAINS.values() if d.end),
        ]
    ),
]


@pytest.fixture(scope="module")
def model(trained):
    return trained[1] / "model.zip"


@pytest.fixture(scope="module")
def scored(model, elsewhere):
    return omop_ensemble.score(model, elsewhere, as_of=DAY)


def test_patients_get_the_risks_that_testing_gave(trained, model, home):
    tested = risks(trained[0], "test")
    found = risks(omop_ensemble.score(model, home, as_of="2030-01-01"))
    np.testing.assert_allclose(found[tested.index], tested, atol=1e-6)


def test_nothing_after_the_scoring_date_counts(model, elsewhere, scored, tmp_path):
    then = omop_ensemble.score(model, altered(elsewhere, tmp_path, *NOTHING_LATER), as_of=DAY)
    pd.testing.assert_series_equal(risks(then), risks(scored), check_exact=True)
    pd.testing.assert_frame_equal(then.attrition, scored.attrition)
    assert scored.predictions["cohort_start_date"].max() <= pd.Timestamp(DAY)
    assert scored.predictions["label"].isna().all()


def test_rules_about_the_future_are_dropped_and_named(scored):
    rules = list(scored.attrition["rule"])
    assert "died within a year" in rules
    assert not {"seen after surgery", "second surgery"} & set(rules)
    assert "'seen after surgery', 'second surgery'" in scored.notes[0]


def test_each_patient_has_members_risks_and_reasons(scored):
    wide = risks(scored).unstack("model")
    np.testing.assert_allclose(wide.pop("average"), wide.mean(axis=1))
    assert list(wide) == ["lasso", "random_forest", "xgboost"]
    reasons = scored.tables["explanation"].sort_values(["subject_id", "rank"])
    assert set(reasons["subject_id"]) == set(scored.predictions["subject_id"])
    assert (reasons["log_odds"].abs().groupby(reasons["subject_id"]).diff().dropna() <= 0).all()
    told = reasons.groupby("subject_id")["log_odds"].sum()
    assert np.corrcoef(told, logit(risks(scored)[scored.recommended]))[0, 1] > 0.7


def test_batches_change_nothing(model, elsewhere, scored, monkeypatch):
    monkeypatch.setattr(scoring, "BATCH_ENTRIES", 400)
    batched = omop_ensemble.score(model, elsewhere, as_of=DAY)
    pd.testing.assert_series_equal(risks(batched), risks(scored), check_exact=True)
    for table in ("covariate_shift", "risk_shift", "explanation"):
        pd.testing.assert_frame_equal(batched.tables[table], scored.tables[table])


def test_one_patient_with_no_follow_up_gets_one_risk(model, elsewhere, scored, tmp_path):
    _, person, day = risks(scored).index[0]
    cdm = altered(
        elsewhere,
        tmp_path,
        *(f"DELETE FROM {d.table} WHERE person_id <> {person}" for d in DOMAINS.values()),
        f"UPDATE observation_period SET observation_period_end_date = '{day}'",
    )
    alone = omop_ensemble.score(model, cdm)
    assert risks(alone).to_dict() == risks(scored).loc[:, [person]].to_dict()


def test_rerunning_never_duplicates_a_row(model, elsewhere, address):
    def score(**options):
        return omop_ensemble.score(model, elsewhere, results=address, **options)

    def count(table, distinct):
        with open_database(address) as db:
            rows = db.rows(f"SELECT {distinct} FROM {db.quote('results', table)}")
        assert len(rows) == len(set(rows))
        return len(rows)

    first = len(score(as_of="2011-01-01").predictions)
    assert len(score(as_of="2011-01-01").predictions) == first
    assert score(as_of="2011-01-01", only_new=True).predictions.empty
    later = score(as_of=DAY, only_new=True).predictions
    assert later["cohort_start_date"].min() > pd.Timestamp("2010-11-01")
    assert count("oe_prediction", "model, subject_id") == first + len(later)
    assert count("oe_explanation", "subject_id, rank") > (first + len(later)) / 4


def test_performance_is_monitored_once_the_time_at_risk_has_passed(
    model, elsewhere, scored, quick_study, tmp_path
):
    text = quick_study.read_text()
    text = text.replace("{visit: any, days: [30, 730], at_least: 2}", "{years: [1, null]}")
    text = text.replace("{procedure: surgery, days: [61, 213]}", "{years: [1, 1]}")
    (tmp_path / "as_scored.yaml").write_text(text)
    cdm = altered(elsewhere, tmp_path, *NOTHING_LATER)
    truth = omop_ensemble.extract(tmp_path / "as_scored.yaml", cdm).population
    truth = truth[truth["risk_end_date"] <= DAY].set_index(["subject_id", "cohort_start_date"])
    expected = roc_auc_score(truth["label"], risks(scored)["lasso"][truth.index])
    assert scored.metric("auroc", "monitor").loc["lasso", "value"] == pytest.approx(expected)
    assert scored.metric("calibration_slope", "monitor")["value"].notna().all()


def test_patients_whom_the_model_learnt_from_are_not_monitored(model, home):
    assert omop_ensemble.score(model, home, as_of=DAY).metrics.empty


def test_drift_shows_in_risks_and_covariates(model, elsewhere, scored, tmp_path):
    cdm = altered(elsewhere, tmp_path, "UPDATE person SET gender_concept_id = 8507")
    shifts = omop_ensemble.score(model, cdm, as_of=DAY).tables["covariate_shift"]
    largest = shifts.loc[shifts["standardised_difference"].abs().idxmax()]
    assert largest["covariate_name"].startswith("gender")
    assert scored.tables["covariate_shift"]["standardised_difference"].abs().max() < 0.3
    mean_risk = risks(scored)[scored.recommended].mean()
    assert scored.tables["risk_shift"]["mean_risk"].item() == pytest.approx(mean_risk)


def test_what_a_site_lacks_is_reported_with_its_weight(model, elsewhere, tmp_path):
    result = omop_ensemble.score(model, altered(elsewhere, tmp_path, "DROP TABLE measurement"))
    table = result.tables["covariate_shift"]
    is_measurement = table["covariate_name"].str.contains(r"\(measurement|different measurement")
    assert table.loc[is_measurement, "is_lacking"].all()
    weight = table.loc[table["is_lacking"], "weight"].sum()
    assert 0 < weight < 0.5
    assert f"carry {weight:.0%} of its weight" in result.notes[-1]


def test_a_site_that_lacks_everything_is_refused_and_no_risk_is_kept(model, tmp_path, elsewhere):
    (tmp_path / "own.yaml").write_text("target: {entry: {visit: any}}")
    emptied = (f"DELETE FROM {d.table}" for name, d in DOMAINS.items() if name != "visit")
    cdm = altered(elsewhere, tmp_path, *emptied)
    with pytest.raises(InputError, match=r"The site lacks .* Its risks would mean nothing here"):
        omop_ensemble.score(model, cdm, tmp_path, cohorts=tmp_path / "own.yaml")
    assert stored(tmp_path, "SELECT COUNT(*) FROM oe_prediction") == [(0,)]


def test_an_atlas_target_loses_its_future_rules_too(shared_data, elsewhere, model, tmp_path):
    target = {"entry": {"atlas": str(shared_data / "atlas" / "opioid_target.json")}}
    (tmp_path / "atlas.yaml").write_text(json.dumps({"target": target}))
    result = omop_ensemble.score(model, elsewhere, as_of=DAY, cohorts=tmp_path / "atlas.yaml")
    entries = result.attrition.set_index("rule")["entries"]
    assert entries["No second surgery"] == entries["Encounter before/after Surgery "]
    assert entries["Encounter before/after Surgery "] < entries["Age condition"]
    assert result.predictions["cohort_start_date"].max() > pd.Timestamp("2014-06-15")
    assert any("'No second surgery'" in note for note in result.notes)


def test_carried_sql_needs_consent_and_a_ready_target_needs_replacing(cli, tmp_path):
    select = (
        "SELECT person_id, drug_era_start_date AS cohort_start_date FROM drug_era "
        "WHERE drug_concept_id = 1118084"
    )
    study = {
        "name": "by sql",
        "target": {"entry": {"sql": select}},
        "outcome": {"condition": 192671, "days": [1, 365]},
        "population": {"prior_outcome": "drop"},
        "models": {"lasso": {}},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    omop_ensemble.run(tmp_path / "study.yaml", EUNOMIA, tmp_path)
    model = tmp_path / "model.zip"
    with pytest.raises(InputError, match=r"carries SQL, at target\.entry.*--allow-sql"):
        omop_ensemble.validate(model, EUNOMIA)
    with pytest.raises(InputError, match="scoring needs a cohort of its own"):
        omop_ensemble.score(model, EUNOMIA, allow_sql=True)
    (tmp_path / "own.yaml").write_text("target: {entry: {drug: 1118084}}")
    options = ["--cdm", EUNOMIA, "--out", tmp_path, "--cohorts", tmp_path / "own.yaml"]
    assert "Scored 1,800 entries" in cli("score", model, *options).stdout


def test_a_local_concept_that_means_something_else_here_is_refused(model, elsewhere, tmp_path):
    renamed = "UPDATE concept SET concept_name = 'Albumin, local' WHERE concept_id > 2000000000"
    with pytest.raises(InputError, match="is 'Albumin, local' here, but the model learnt it as"):
        omop_ensemble.score(model, altered(elsewhere, tmp_path, renamed))
