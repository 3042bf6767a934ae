import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from omop_ensemble.errors import InputError
from omop_ensemble.synthetic import generate, load_scenario


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("opiod", 10, 1), "Did you mean 'opioid'"),
        (("../studies/opioid", 10, 1), "no synthetic scenario"),
        (("opioid", 0, 1), "Ask for 1 to"),
        (("opioid", 10**9, 1), "Ask for 1 to"),
        (("opioid", 10, -1), "from 0 up"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        generate(*arguments)


def test_the_seed_alone_decides(scenario):
    first, again, other = (generate(scenario, 200, seed) for seed in (5, 5, 6))
    assert first.tables == again.tables
    pd.testing.assert_frame_equal(first.truth, again.truth)
    assert first.tables["person"] != other.tables["person"]


@pytest.mark.parametrize("seed", range(3))
def test_one_person_gives_the_same_tables_as_many(cdm, scenario, seed):
    tables = generate(scenario, 1, seed).tables
    assert len(tables["person"]) == 1
    assert {name: table.schema for name, table in tables.items()} == {
        name: table.schema for name, table in cdm.tables.items()
    }


def test_the_risk_is_true_and_realistic(cdm, scenario):
    eligible, rate = {"opioid": (5000, 0.146), "transfusion": (3398, 0.042)}[scenario]
    risk, label = cdm.truth.risk, cdm.truth.label
    assert len(cdm.truth) == eligible
    assert risk.mean() == pytest.approx(rate, rel=0.06)
    assert 0.74 < roc_auc_score(label, risk) < 0.86
    for _, fifth in cdm.truth.groupby(pd.qcut(risk, 5)):
        error = np.sqrt((fifth.risk * (1 - fifth.risk)).sum())
        assert abs(fifth.label.sum() - fifth.risk.sum()) < 3.5 * error


def test_a_model_of_the_codes_carries_over_to_another_seed(demos):
    sites = [demos["opioid"], generate("opioid", 4000, seed=2)]
    common = None
    matrices = []
    for site in sites:
        conditions, truth = site.tables["condition_occurrence"].to_pandas(), site.truth
        rows = conditions.merge(truth, left_on="person_id", right_on="subject_id")
        rows = rows[rows.condition_concept_id > 2_000_000_000]
        if common is None:
            common = rows.condition_concept_id.value_counts().index[:100]
        rows = rows[rows.condition_concept_id.isin(common)]
        counts = pd.crosstab(rows.person_id, rows.condition_concept_id)
        matrices.append(counts.reindex(truth.subject_id, fill_value=0).to_numpy() > 0)
    model = Ridge().fit(matrices[0], sites[0].truth.risk)
    agreement = np.corrcoef(model.predict(matrices[1]), sites[1].truth.risk)[0, 1]
    assert agreement > 5 / np.sqrt(len(sites[1].truth))  # five standard errors above chance


def test_the_papers_size():
    cdm = generate("opioid", load_scenario("opioid").paper_persons, seed=1)
    assert len(cdm.truth) == 41_675
    assert cdm.truth.label.mean() == pytest.approx(0.146, abs=0.005)
    covariates = cells = 0
    with duckdb.connect() as db:
        db.register("truth", cdm.truth)
        for table, domain, start, end in [
            ("condition_occurrence", "condition", "condition_start_date", "condition_start_date"),
            ("procedure_occurrence", "procedure", "procedure_date", "procedure_date"),
            ("drug_exposure", "drug", "drug_exposure_start_date", "drug_exposure_start_date"),
            ("drug_era", "drug", "drug_era_start_date", "drug_era_end_date"),
            ("measurement", "measurement", "measurement_date", "measurement_date"),
        ]:
            db.register("records", cdm.tables[table])
            [(concepts, pairs)] = db.sql(f"""
                SELECT count(DISTINCT concept), count(*) FROM (
                    SELECT DISTINCT person_id, {domain}_concept_id AS concept
                    FROM records JOIN truth ON subject_id = person_id
                    WHERE {domain}_concept_id <> 0 AND {start} <= cohort_start_date::DATE
                        AND {end} >= cohort_start_date::DATE - 180)""").fetchall()
            covariates, cells = covariates + concepts, cells + pairs
    demographics_and_counts = 8
    assert covariates == pytest.approx(36_000, rel=0.02)
    assert cells / len(cdm.truth) + demographics_and_counts == pytest.approx(240, rel=0.02)
