"""The TRIPOD+AI checklist, filled as far as a run can fill it.

The numbers are those of Collins and others, BMJ 2024; 385: e078378. The wording is ours.
"""

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Section, Table, Text
from omop_ensemble.reporting.sections import methods
from omop_ensemble.reporting.view import View

AUTHORS = "For the authors"
# The number, the subject, and what only the authors can add.
_ITEMS = (
    ("1", "Title", "name the population, the outcome and the kind of study"),
    ("2", "Abstract", "summarise the study"),
    ("3a", "Context", "say why a model is needed, and which exist"),
    ("3b", "Intended use", "say who would use it, for whom, and when in their care"),
    ("3c", "Inequalities", "describe known differences in health between groups"),
    ("4", "Objectives", ""),
    ("5a", "Data source", "say why these data, and whom they represent"),
    ("5b", "Dates", "give the exact dates of accrual and follow-up"),
    ("6a", "Setting", "describe the centres and their level of care"),
    ("6b", "Eligibility", ""),
    ("6c", "Treatments", "say which treatments patients had, and how that was handled"),
    ("7", "Data preparation", "describe the checks on the CDM's quality, across groups too"),
    ("8a", "Outcome", "say why this definition, and whether it holds for all groups"),
    ("8b", "Outcome assessors", "say who judged the outcome, if anyone"),
    ("8c", "Blinding to predictors", "say what those who recorded the outcome knew"),
    ("9a", "Choice of predictors", "say why these"),
    ("9b", "Predictors", ""),
    ("9c", "Predictor assessors", "say who judged the predictors, if anyone"),
    ("10", "Sample size", ""),
    ("11", "Missing data", ""),
    ("12a", "Use of the data", ""),
    ("12b", "Handling of predictors", ""),
    ("12c", "Models and tuning", "say why these algorithms"),
    ("12d", "Differences between centres", ""),
    ("12e", "Measures", ""),
    ("12f", "Updating", "describe any further updating"),
    ("12g", "Computing a prediction", ""),
    ("13", "Class imbalance", ""),
    ("14", "Fairness", "say what was done about differences"),
    ("15", "Output", "say why these thresholds suit the decision"),
    ("16", "Training against evaluation data", ""),
    ("17", "Ethics", "name the board, and the consent or its waiver"),
    ("18a", "Funding", "name the funders and their role"),
    ("18b", "Conflicts of interest", "declare them"),
    ("18c", "Protocol", "say where it is, or that there is none"),
    ("18d", "Registration", "say where the study is registered, or that it is not"),
    ("18e", "Data sharing", "say who can get the data, and how"),
    ("18f", "Code sharing", "say where the study file is published"),
    ("19", "Patient and public involvement", "describe it, or say that there was none"),
    ("20a", "Flow of participants", ""),
    ("20b", "Characteristics", ""),
    ("20c", "Case mix against development", ""),
    ("21", "Numbers in each analysis", ""),
    ("22", "The model in full", "say how others can get it, and on what terms"),
    ("23a", "Performance", ""),
    ("23b", "Performance across centres", ""),
    ("24", "Results of updating", "report them, if the model was updated"),
    ("25", "Interpretation", "weigh the results, fairness included, against other studies"),
    ("26", "Limitations", "discuss their effect, and add others"),
    ("27a", "Poor input in use", "say how input will be checked"),
    ("27b", "Users", "say what they must do and know"),
    ("27c", "Next steps", "say what research should follow"),
)


def section(view: View) -> Section | None:
    if view.run["kind"] == "score":
        return None
    answers = methods.answers(view)
    rows = pd.DataFrame(
        {
            "Item": f"{number}. {subject}",
            "From this run": answers.get(number, ""),
            AUTHORS: f"{words.heading(task)}." if task else "",
        }
        for number, subject, task in _ITEMS
    )
    lead = (
        f"The run answers {len(answers)} of the checklist's {len(_ITEMS)} items, in whole or in "
        "part. The last column is the authors' to write. Item numbers follow TRIPOD+AI (Collins "
        "and others, BMJ 2024; 385: e078378); submit the journal's own form."
    )
    table = Table("The checklist", rows, text_columns=3, folded=True)
    return Section.of("tripod", "TRIPOD+AI", "For a paper: TRIPOD+AI", Text(lead), table)
