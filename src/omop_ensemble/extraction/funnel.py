"""A table of entries that narrows step by step, counting as it goes."""

from collections.abc import Iterable

from omop_ensemble.data import Step
from omop_ensemble.db.cdm import Cdm


class Funnel:
    def __init__(self, cdm: Cdm, earlier_steps: Iterable[Step] = ()) -> None:
        self.cdm = cdm
        self.steps = list(earlier_steps)
        self.table = ""
        self._tables_made = 0
        self._cases = "NULL"

    def rewrite(self, template: str, /, **values: object) -> None:
        """Replaces the entries by the template's rows; it reads the old ones as `entries`."""
        previous, self.table = self.table, f"oe_entries_{self._tables_made}"
        self._tables_made += 1
        self.cdm.db.create_temp(self.table, self.cdm.render(template, entries=previous, **values))
        if previous:
            self.cdm.db.drop_temp(previous)

    def narrow(self, name: str, template: str, /, **values: object) -> None:
        """As `rewrite`, with a row in the attrition table."""
        self.rewrite(template, **values)
        self.steps.append(self._counted(name))

    def label(self, template: str, /, **values: object) -> None:
        """As `rewrite`, adding the column `label`. Cases are counted from the last step on."""
        self.rewrite(template, **values)
        self._cases = "COUNT(CASE WHEN label = 1 THEN 1 END)"
        self.steps[-1] = self._counted(self.steps[-1].rule)

    def _counted(self, name: str) -> Step:
        counts = f"COUNT(*), COUNT(DISTINCT person_id), {self._cases}"
        return Step(name, *self.cdm.db.rows(f"SELECT {counts} FROM {self.table}")[0])
