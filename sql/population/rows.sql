{% from "macros/dialect.sql" import days_between %}
SELECT
    person_id, index_date, age, gender_concept_id, race_concept_id, ethnicity_concept_id,
    label,
    {{ days_between("risk_start", "risk_end") }} + 1 AS time_at_risk,
    planned_end,
    risk_end < planned_end AS left_early
FROM {{ entries }} e
ORDER BY entry_id
