{# An entry's age, or its level of one trait. What is unknown has no row. #}
{% from "macros/dialect.sql" import month, year %}
{% set level = {
    "age": "age",
    "age_group": "CAST(FLOOR(age / 5.0) AS INTEGER)",
    "index_year": year("index_date"),
    "index_month": month("index_date"),
    "gender": "NULLIF(gender_concept_id, 0)",
    "race": "NULLIF(race_concept_id, 0)",
    "ethnicity": "NULLIF(ethnicity_concept_id, 0)",
}[analysis.subject] %}
SELECT row_id, {{ level }} AS {{ "concept_id" if analysis.split_by else "value" }}
FROM oe_population
WHERE {{ level }} IS NOT NULL
