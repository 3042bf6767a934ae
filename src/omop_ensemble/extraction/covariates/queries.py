"""The SQL that gives an analysis's cells."""

from collections.abc import Iterator
from contextlib import contextmanager

from omop_ensemble.data import Integers
from omop_ensemble.extraction.covariates.analysis import CONCEPT, Analysis
from omop_ensemble.extraction.covariates.scores import points_by_concept
from omop_ensemble.extraction.domains import DOMAINS
from omop_ensemble.extraction.events import Events
from omop_ensemble.study.units import SPELLINGS, UNITS

_TEMPLATES = {"person": "covariates/person.sql", "scores": "covariates/score.sql"}


class Queries:
    """Renders queries, and keeps the temporary tables that they need."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self.cdm = events.cdm
        self.tables: list[str] = []

    def cells(self, analysis: Analysis, concepts: Integers | None = None) -> str:
        """Rows of row_id, the columns that split the analysis and, unless it is binary, value.

        If `concepts` is given, only their covariates are made.
        """
        template = _TEMPLATES.get(analysis.kind, "covariates/cells.sql")
        return self.cdm.render(
            template,
            analysis=analysis,
            matches=self._matches(analysis, concepts) if analysis.window else None,
            points=self._points(analysis.subject) if analysis.kind == "scores" else None,
            groups=self._groups(analysis) if analysis.kind == "concept_groups" else None,
            wanted=self._wanted(concepts) if analysis.kind == "concept_groups" else None,
        )

    def uncounted(self, analysis: Analysis) -> str:
        """Rows that show which covariates there are. Refuses what `cells` does, at less cost."""
        if analysis.kind == "concept_groups":
            self._groups_sql(analysis)
        return self._matches(analysis, None) if analysis.window else self.cells(analysis)

    def _matches(self, analysis: Analysis, concepts: Integers | None) -> str:
        """The records that count, each paired with its entry."""
        for key, concept_set in (("include", analysis.include), ("exclude", analysis.exclude)):
            if concept_set:
                self.events.add_concept_set((*analysis.key[:2], key), concept_set)
        columns = _columns(analysis)
        if analysis.named:
            records = self.events.records(analysis.named, *columns, window=analysis.window)
        else:
            assert analysis.domain
            records = self.events.domain_records(analysis.domain, *columns, window=analysis.window)
        is_limited = CONCEPT in analysis.split_by and analysis.kind != "concept_groups"
        return self.cdm.render(
            "covariates/matches.sql",
            analysis=analysis,
            records=records,
            domain=DOMAINS.get(analysis.domain or ""),
            wanted=self._wanted(concepts) if is_limited else None,
            conversions=_conversions(analysis),
            unit_spellings=_unit_spellings() if analysis.converts_units else {},
        )

    def _groups_sql(self, analysis: Analysis) -> str:
        assert analysis.domain
        records = self.events.domain_records(analysis.domain)
        return self.cdm.render("covariates/groups.sql", domain=analysis.domain, records=records)

    def _wanted(self, concepts: Integers | None) -> str | None:
        return None if concepts is None else self.events.concept_table(concepts)

    def _points(self, score: str) -> str:
        table = f"oe_points_{score}"
        if table not in self.tables:
            self.cdm.db.upload_temp(table, points_by_concept(self.cdm, score))
            self.tables.append(table)
        return table

    def _groups(self, analysis: Analysis) -> str:
        table = f"oe_groups_{analysis.domain}"
        if table not in self.tables:
            self.cdm.db.create_temp(table, self._groups_sql(analysis))
            self.tables.append(table)
        return table


@contextmanager
def open_queries(events: Events) -> Iterator[Queries]:
    queries = Queries(events)
    yield queries
    # After an error, the session's rollback drops them.
    for table in queries.tables:
        events.cdm.db.drop_temp(table)


def _columns(analysis: Analysis) -> list[str]:
    """What the analysis reads from its domain's table, beside the person, concept and dates."""
    columns = []
    if analysis.has_units:
        columns += ["value_as_number", "unit_concept_id", "unit_source_value"]
    if analysis.kind == "range_groups":
        columns += ["value_as_number", "range_low", "range_high"]
    if analysis.kind == "value_concepts" or analysis.summary == "value_concept":
        columns.append("value_as_concept_id")
    if analysis.summary == "provider_specialty":
        columns.append("provider_id")
    if analysis.domain and analysis.is_ordered:
        columns.append(str(DOMAINS[analysis.domain].datetime))
    return columns


def _conversions(analysis: Analysis) -> list[tuple[int, int, float, float]]:
    """For each unit to convert: its id, the id it becomes, a factor and then a term to add."""
    asked = analysis.named.unit if analysis.named else None
    conversions = []
    for concept, unit in UNITS.items() if analysis.converts_units else ():
        target = unit.usual if asked is None else asked
        if concept != target and target in UNITS and UNITS[target].quantity == unit.quantity:
            factor = unit.size / UNITS[target].size
            conversions.append((concept, target, factor, unit.shift * factor - UNITS[target].shift))
    return conversions


def _unit_spellings() -> dict[str, int]:
    """As sources write units. Capitals are ambiguous in G/L (billions) and M (months, molar)."""
    unambiguous = {word: unit for word, unit in SPELLINGS.items() if word not in ("g/L", "m")}
    cased = {
        case(word): unit for word, unit in unambiguous.items() for case in (str.lower, str.upper)
    }
    return cased | SPELLINGS
