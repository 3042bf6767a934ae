{# Entries of known persons inside an observation period. Periods that overlap on the entry's
   day count as one. #}
{% from "macros/dialect.sql" import year %}
SELECT
    e.entry_id, e.person_id, e.index_date, e.end_date, e.index_datetime,
    MIN(o.observation_period_start_date) AS period_start,
    MAX(o.observation_period_end_date) AS period_end,
    {{ year("e.index_date") }} - MIN(p.year_of_birth) AS age,
    MIN(p.gender_concept_id) AS gender_concept_id,
    MIN(p.race_concept_id) AS race_concept_id,
    MIN(p.ethnicity_concept_id) AS ethnicity_concept_id
FROM {{ entries }} e
JOIN {{ cdm.table("observation_period", "person_id", "observation_period_start_date",
                  "observation_period_end_date") }} o
    ON o.person_id = e.person_id
    AND e.index_date BETWEEN o.observation_period_start_date AND o.observation_period_end_date
JOIN {{ cdm.table("person", "person_id", "year_of_birth", "gender_concept_id",
                  optional=["race_concept_id", "ethnicity_concept_id"]) }} p
    ON p.person_id = e.person_id
GROUP BY e.entry_id, e.person_id, e.index_date, e.end_date, e.index_datetime
