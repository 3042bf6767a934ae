"""What one model has scored on one CDM, over all runs. Each entry stands in it once.

Without transactions nothing is deleted, and of an entry's rows those of the latest run count.
"""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from omop_ensemble.data import ENTRY, Population
from omop_ensemble.db.templates import render
from omop_ensemble.results.recording import Recording

_RISKS = pa.schema(
    [("place", pa.int64()), ("model", pa.string()), ("risk", pa.float64()), ("run_id", pa.string())]
)


class Ledger:
    def __init__(self, record: Recording, model_id: str, cdm_id: str) -> None:
        """Waits for any other run that is scoring with this model on this CDM."""
        self._store, self._db, self._run_id = record.store, record.store.db, record.run_id
        self._db.claim(f"scoring {self._store.schema} {model_id} {cdm_id}", wait=True)
        uses = self._store.select("model_use").dropna(subset="as_of")
        is_ours = (uses["model_id"] == model_id) & (uses["cdm_id"] == cdm_id)
        runs = self._store.select("run").query("status == 'succeeded'").sort_values("started_at")
        self._earlier = list(runs.loc[runs["run_id"].isin(uses.loc[is_ours, "run_id"]), "run_id"])

    def scored_entries(self, model: str) -> Iterator[pa.RecordBatch]:
        if self._earlier:
            yield from self._db.batches(self._sql("scored", self._earlier, model=model), ENTRY)

    def drop_superseded(self) -> None:
        """Of an entry that this run scored again, the earlier rows give way."""
        if self._earlier and self._db.has_transactions:
            self._db.create_temp("oe_rescored", self._sql("rescored", [self._run_id]))
            for table in ("prediction", "explanation"):
                self._db.execute(self._sql("drop_superseded", self._earlier, table=table))

    def risks_of(self, population: Population) -> pd.DataFrame:
        """Entries by models; NaN where there is no stored risk."""
        entries = pa.table(population.entries, schema=ENTRY)
        self._db.upload_temp("oe_asked", entries.append_column("place", [range(len(entries))]))
        runs = pd.Index([*self._earlier, self._run_id])
        found = self._db.read(self._sql("risks", list(runs)), _RISKS).to_pandas()
        found = found.iloc[runs.get_indexer(found["run_id"]).argsort()]
        latest = found.drop_duplicates(["place", "model"], keep="last")
        risks = latest.pivot(index="place", columns="model", values="risk")
        return risks.reindex(range(len(entries)))

    def _sql(self, template: str, run_ids: list[str], **values: object) -> str:
        runs = ", ".join(map(self._db.literal, run_ids))
        return render(self._db, f"ledger/{template}.sql", store=self._store, runs=runs, **values)
