{# Every n-th entry, numbered anew. #}
SELECT
    CAST(ROW_NUMBER() OVER (ORDER BY row_id) - 1 AS INTEGER) AS row_id,
    person_id, index_date, index_datetime,
    age, gender_concept_id, race_concept_id, ethnicity_concept_id
FROM oe_population
WHERE row_id % {{ every }} = 0
