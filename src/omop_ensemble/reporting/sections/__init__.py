"""The sections of a report, in order."""

from omop_ensemble.reporting.blocks import Figure, Section
from omop_ensemble.reporting.sections import about, cohort, models, performance, tripod, use
from omop_ensemble.reporting.view import View


def sections(view: View) -> list[Section]:
    if view.study is None:
        return [about.run(view)]
    found = [
        cohort.section(view),
        use.section(view),
        performance.discrimination(view),
        performance.calibration(view),
        use.recalibration(view),
        performance.thresholds(view),
        performance.subgroups(view),
        models.covariates(view),
        models.ensembles(view),
        about.audit(view),
        tripod.section(view),
        about.run(view),
    ]
    return [section for section in found if section and section.blocks]


def figures(among: list[Section]) -> dict[str, Figure]:
    blocks = (block for section in among for block in section.blocks)
    return {block.name: block for block in blocks if isinstance(block, Figure)}
