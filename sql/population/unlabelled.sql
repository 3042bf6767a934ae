{# All that covariates may know of an entry. With `in_one_matrix`, `row_id` is its row there. #}
SELECT
{% if in_one_matrix %}
    CAST(ROW_NUMBER() OVER (ORDER BY entry_id) - 1 AS INTEGER) AS row_id,
{% else %}
    entry_id AS row_id,
{% endif %}
    person_id, index_date, index_datetime,
    age, gender_concept_id, race_concept_id, ethnicity_concept_id
FROM {{ entries }} e
