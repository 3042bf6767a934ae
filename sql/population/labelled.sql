{# Each entry's time at risk, cut back to the end of its observation period, with its outcomes.
   Only outcomes that start in that period are seen. #}
{% from "macros/dialect.sql" import add_days, add_hours %}
{% set first, last = outcome.span %}

{% macro day_of(offset, anchor) -%}
{% if outcome.hours %}
CAST({{ add_hours("index_datetime", offset) }} AS DATE)
{%- else %}
{{ add_days("index_date" if anchor == "start" else "end_date", offset) }}
{%- endif %}
{%- endmacro %}

{% if outcome.hours %}
    {# A record without a time may lie anywhere in its day. #}
    {% set midnight = "CAST(o.start_date AS TIMESTAMP)" %}
    {% set earliest = "COALESCE(o.start_datetime, " ~ midnight ~ ")" %}
    {% set latest = "COALESCE(o.start_datetime, " ~ add_hours(midnight, 24) ~ " - INTERVAL '1' SECOND)" %}
    {% set opens = add_hours("e.index_datetime", first) %}
    {% set closes = latest if last is none else add_hours("e.index_datetime", last) %}
    {% set is_prior = latest ~ " < " ~ opens %}
    {% set is_at_risk = earliest ~ " >= " ~ opens ~ " AND " ~ latest ~ " <= " ~ closes %}
    {% set is_later = earliest ~ " > " ~ closes %}
{% else %}
    {% set is_prior = "o.start_date < e.risk_start" %}
    {% set is_at_risk = "o.start_date BETWEEN e.risk_start AND e.planned_end" %}
    {% set is_later = "o.start_date > e.planned_end" %}
{% endif %}

WITH planned AS (
    SELECT
        *,
        {{ day_of(first, outcome.start_anchor) }} AS risk_start,
        {{ "period_end" if last is none else day_of(last, outcome.end_anchor) }} AS planned_end
    FROM {{ entries }}
),
found AS (
    SELECT
        e.entry_id,
        MAX(CASE WHEN {{ is_prior }} THEN o.start_date END) AS last_prior_outcome,
        MIN(CASE WHEN {{ is_at_risk }} THEN o.start_date END) AS first_outcome,
        MIN(CASE WHEN NOT ({{ is_prior }} OR {{ is_at_risk }} OR {{ is_later }})
            THEN o.start_date END) AS unclear_outcome
    FROM planned e
    JOIN {{ events.records(outcome, window=outcome) }} o
        ON o.person_id = e.person_id
        AND o.start_date BETWEEN e.period_start AND e.period_end
    GROUP BY e.entry_id
)
SELECT
    e.*,
    CASE WHEN e.planned_end > e.period_end THEN e.period_end ELSE e.planned_end END AS risk_end,
    f.last_prior_outcome,
    f.unclear_outcome,
    CASE WHEN f.first_outcome IS NULL THEN 0 ELSE 1 END AS label
FROM planned e
LEFT JOIN found f ON f.entry_id = e.entry_id
