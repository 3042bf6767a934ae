"""The three demos, as users run them: outside the checkout."""

import pytest

import omop_ensemble
from omop_ensemble.study.file import read_study
from tests.support.commands import ROOT
from tests.support.results import stored

pytestmark = pytest.mark.xdist_group("demos")


def test_the_readme_s_demo_runs_from_a_read_only_wheel(opioid_demo, installed):
    assert "uv run omop-ensemble demo " in (ROOT / "README.md").read_text()
    printed, out = opioid_demo
    assert printed.startswith(str(installed))
    assert "10 base models and 8 ensembles" in printed
    last = "SELECT persons FROM oe_attrition ORDER BY step DESC LIMIT 1"
    assert stored(out, last) == [(5000,)]


def test_the_gibleed_demo(gibleed_demo):
    printed, out = gibleed_demo
    assert "3 base models and 1 ensemble" in printed
    last = "SELECT entries, cases FROM oe_attrition ORDER BY step DESC"
    assert stored(out, last)[0] == (1767, 355)


def test_the_transfusion_demo_prints_its_14_models_and_leaves_the_svm_out_of_the_file(
    transfusion_demo, shared_data
):
    ours, theirs = (
        read_study(folder / "studies" / "transfusion.yaml").study
        for folder in (ROOT, shared_data.parent)
    )
    assert ours == theirs
    printed, out = transfusion_demo
    assert "9 base models and 5 ensembles" in printed
    assert "'closest_to_perfect'" in printed
    assert "'balanced 0.5'" in printed
    assert "The model file leaves out svm, majority_vote, stack_all" in printed
    again = omop_ensemble.validate(out / "model.zip", out / "synthetic_transfusion.duckdb")
    assert {"c50", "fda", "rusboost"} <= set(again.models["model"])
    assert "svm" not in set(again.models["model"])
