{# All that covariates may know of an entry. `row_id` is its row in the matrix. #}
SELECT
    CAST(ROW_NUMBER() OVER (ORDER BY entry_id) - 1 AS INTEGER) AS row_id,
    person_id, index_date, index_datetime,
    age, gender_concept_id, race_concept_id, ethnicity_concept_id
FROM {{ entries }} e
