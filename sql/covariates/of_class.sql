{# Those of the ids that the vocabulary lists in one concept class. #}
SELECT concept_id
FROM {{ cdm.table("concept", "concept_id", "concept_class_id") }} c
WHERE LOWER(concept_class_id) = {{ db.literal(name) }} AND concept_id IN ({{ ids | join(", ") }})
