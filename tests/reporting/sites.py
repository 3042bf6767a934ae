"""A small hospital with planted rarities and hostile names, and studies to run on it."""

import numpy as np
from scipy.special import expit

import omop_ensemble
from tests.support.cdm import day, people, store, study_from, table

ENTRY, OUTCOME, RARE_CODE, LEAK, FIRST_RULE, SECOND_RULE = range(9001, 9007)
CODES = list(range(9100, 9112))
FEMALE, MALE, OTHER_GENDER = 8532, 8507, 8521
WHITE, BLACK, RARE_RACE = 8527, 8516, 9200
FIRST_PERSON = 7_654_321_000
SCRIPT = "</script><script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
FORMULA = "=HYPERLINK(A1)"
AWKWARD = "'; -- 5% :x {{ 7*7 }} \\"
NAMES = {
    ENTRY: "Appendectomy",
    OUTCOME: "Wound infection",
    RARE_CODE: "Fatal familial insomnia",
    LEAK: "Care of an infected wound",
    CODES[0]: SCRIPT,
    CODES[1]: FORMULA,
    CODES[2]: AWKWARD,
    RARE_RACE: "Rarest race",
}
STUDY = f"""
name: "=1+1 <b>study</b>"
target:
  entry: {{procedure: {{ids: {ENTRY}, descendants: false}}}}
  keep: every
  exclude:
    "@first <i>rule</i>": {{procedure: {{ids: {FIRST_RULE}, descendants: false}}, days: [-9, -1]}}
    "-second rule": {{procedure: {{ids: {SECOND_RULE}, descendants: false}}, days: [-9, -1]}}
outcome: {{condition: {{ids: {OUTCOME}, descendants: false}}, days: [1, 30]}}
population: {{prior_outcome: keep}}
split: {{test: 0.4, folds: 3}}
evaluation: {{bootstrap: 100, thresholds: [closest_to_perfect, 0.2, 0.21, 0.6]}}
"""
HISTORY = "covariates: {history: {each_concept: [condition], days: [-30, -1]}}\n"
MODELS = "models: {lasso: {}, naive_bayes: {}}\nensembles: {mean: {}, vote: {combine: vote}}\n"
SELECTION = "feature_sets: {all: {}, relevant: {pnf_above: 1.2}}\n"
ONE_MODEL = "models: {lasso: {}}\n"


def hospital(size=1500, seed=0, *, rare=3, effect=1.0, base=-2.4, leak=0.0, visits=1):
    """`rare` patients each have the rare race, the rare code and the first rule's procedure."""
    rng = np.random.default_rng(seed)
    ids = FIRST_PERSON + np.arange(size)
    has = rng.random((size, len(CODES))) < 0.3
    is_case = rng.random(size) < expit(base + effect * has @ np.linspace(1.5, -0.6, len(CODES)))
    genders = np.where(rng.random(size) < 0.5, FEMALE, MALE)
    races = np.where(rng.random(size) < 0.7, WHITE, BLACK)
    born = 2015 - rng.normal(55, 14, size).clip(18, 99).astype(int)
    leaks = is_case & (rng.random(size) < leak)
    # The first forty are excluded, by one rule or the other. The last ten are White cases.
    is_case[-10:], races[-10:] = True, WHITE
    races[size - rare :] = RARE_RACE
    genders[50:53] = OTHER_GENDER
    # Where patients come back, it is the rarest ones who do.
    entries = [(p, ENTRY, day(100 * n)) for p in ids[size - rare :] for n in range(1, visits)]
    procedures = [(person, ENTRY, day(0)) for person in ids] + entries
    procedures += [
        (p, SECOND_RULE if n < rare else FIRST_RULE, day(-5)) for n, p in enumerate(ids[:40])
    ]
    conditions = [
        (ids[row], CODES[code], day(-3)) for row, code in zip(*has.nonzero(), strict=True)
    ]
    conditions += [(person, OUTCOME, day(5)) for person in ids[is_case]]
    conditions += [(person, LEAK, day(-1)) for person in ids[leaks]]
    conditions += [(person, RARE_CODE, day(-2)) for person in ids[-3:]]
    concepts = [ENTRY, OUTCOME, RARE_CODE, LEAK, FIRST_RULE, SECOND_RULE, *CODES, RARE_RACE]
    traits = list(zip(genders, born, races, strict=True))
    return people(*ids, first=-400, last=3000, traits=traits) | {
        "procedure_occurrence": table(
            "procedure_occurrence", "person_id procedure_concept_id procedure_date", *procedures
        ),
        "condition_occurrence": table(
            "condition_occurrence",
            "person_id condition_concept_id condition_start_date",
            *conditions,
        ),
        "concept": table(
            "concept",
            "concept_id concept_name standard_concept",
            *((concept, NAMES.get(concept, f"Code {concept}"), "S") for concept in concepts),
        ),
    }


def run_on(tables, folder, *settings, **options):
    """Runs STUDY with further keys. The CDM and the results stay in the folder."""
    folder.mkdir(exist_ok=True)
    cdm = folder / "cdm.duckdb"
    if not cdm.exists():
        store(cdm, tables)
    study = study_from(STUDY + "".join(settings or (HISTORY, MODELS, SELECTION)))
    return omop_ensemble.run(study, cdm, folder, jobs=1, **options)
