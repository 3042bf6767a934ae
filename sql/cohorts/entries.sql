{# One entry per person and day, however many records there are on it. #}
{% from "macros/dialect.sql" import numbered %}
{% call numbered("entry_id", "person_id, index_date") %}
SELECT
    person_id,
    start_date AS index_date,
    MAX(end_date) AS end_date,
    MIN(start_datetime) AS index_datetime
FROM {{ records }} r
WHERE person_id IS NOT NULL AND start_date IS NOT NULL
GROUP BY person_id, start_date
{% endcall %}
