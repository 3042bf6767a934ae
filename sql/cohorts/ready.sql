{# The entries of a ready cohort, in the shape that every event has. #}
SELECT
    subject_id AS person_id,
    CAST(NULL AS BIGINT) AS concept_id,
    cohort_start_date AS start_date,
    GREATEST(cohort_end_date, cohort_start_date) AS end_date,
    cohort_start_datetime AS start_datetime,
    value_as_number
FROM {{ table }} c
WHERE cohort_start_date IS NOT NULL
{% if cohort_id is not none %}
    AND cohort_definition_id = {{ cohort_id }}
{% endif %}
{% if cdm.as_of %}
    AND cohort_start_date <= {{ db.literal(cdm.as_of) }}
{% endif %}
