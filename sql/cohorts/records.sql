{# The records of one domain, in the shape that every event has. #}
{% from "macros/dialect.sql" import add_days %}
(
SELECT
    person_id,
    {{ domain.concept }} AS concept_id,
    {{ domain.start }} AS start_date,
{% if with_end %}
    {# An end before the start would put a time at risk before the entry. #}
    GREATEST({{ domain.start }}, COALESCE(
        {{ domain.end or domain.start }},
    {% if domain.duration %}
        {{ add_days(domain.start, "LEAST(GREATEST(" ~ domain.duration ~ ", 1), 36500) - 1") }},
    {% endif %}
        {{ domain.start }}
    )) AS end_date,
{% endif %}
{% for column in extra %}
    {{ column }},
{% endfor %}
    {{ domain.datetime if with_time else "CAST(NULL AS TIMESTAMP)" }} AS start_datetime
FROM {{ table }} r
{% if set_id is not none %}
WHERE {{ domain.concept }} IN (SELECT concept_id FROM oe_concept WHERE set_id = {{ set_id }})
    {% if by_source %}
    OR {{ domain.source }} IN (SELECT concept_id FROM oe_concept WHERE set_id = {{ set_id }})
    {% endif %}
{% endif %}
)
