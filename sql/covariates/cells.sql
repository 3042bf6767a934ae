{# Reduces the matching records to one value for each entry and covariate. #}
{% from "macros/covariates.sql" import filtered %}
{% set cell = ["row_id"] + analysis.split_by | list %}
{% set aggregates = {
    "count": "COUNT(*)",
    "distinct": "COUNT(DISTINCT concept_id)",
    "days_since": "MIN(value)",
    "min": "MIN(value)",
    "max": "MAX(value)",
    "mean": "AVG(value)",
} %}
{% if groups %}
SELECT DISTINCT m.row_id, g.group_id AS concept_id
FROM ({{ matches }}) m
JOIN {{ groups }} g ON g.concept_id = m.concept_id
WHERE g.group_id <> 0
{{ filtered("g.group_id", analysis, wanted) }}

{% elif analysis.summary == "present" %}
SELECT DISTINCT {{ cell | join(", ") }}
FROM ({{ matches }}) m

{% elif analysis.is_ordered %}
    {# A category is that of the last record. Of records that tie in time, the lowest wins. #}
    {% set direction = "ASC" if analysis.summary == "first" else "DESC" %}
    {% set among, picked = (["row_id"], "detail_id") if analysis.is_categorical else (cell, "value") %}
SELECT {{ among | join(", ") }}, {{ picked }}
FROM (
    SELECT
        {{ among | join(", ") }}, {{ picked }},
        ROW_NUMBER() OVER (
            PARTITION BY {{ among | join(", ") }}
            ORDER BY start_date {{ direction }}, moment {{ direction }} NULLS LAST, {{ picked }}
        ) AS place
    FROM ({{ matches }}) m
) ranked
WHERE place = 1

{% else %}
SELECT {{ cell | join(", ") }}, {{ aggregates[analysis.summary] }} AS value
FROM ({{ matches }}) m
GROUP BY {{ cell | join(", ") }}
{% endif %}
