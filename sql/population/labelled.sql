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
{% set too_early = "o.start_datetime < " ~ add_hours("e.index_datetime", first) %}
{% else %}
{% set too_early = "o.start_date < e.risk_start" %}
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
        MAX(CASE WHEN {{ too_early }} THEN o.start_date END) AS last_prior_outcome,
        MIN(CASE WHEN NOT ({{ too_early }}) THEN o.start_date END) AS first_outcome
    FROM planned e
    JOIN {{ events.records(outcome, window=outcome) }} o
        ON o.person_id = e.person_id
        AND o.start_date BETWEEN e.period_start AND e.period_end
    WHERE {{ too_early }}
    {% if outcome.hours and last is not none %}
        OR o.start_datetime <= {{ add_hours("e.index_datetime", last) }}
    {% else %}
        OR o.start_date <= e.planned_end
    {% endif %}
    GROUP BY e.entry_id
)
SELECT
    e.*,
    CASE WHEN e.planned_end > e.period_end THEN e.period_end ELSE e.planned_end END AS risk_end,
    f.last_prior_outcome,
    f.first_outcome,
    CASE WHEN f.first_outcome IS NULL THEN 0 ELSE 1 END AS label
FROM planned e
LEFT JOIN found f ON f.entry_id = e.entry_id
