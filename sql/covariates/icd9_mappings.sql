{# Each ICD-9-CM code with the SNOMED concepts that it maps to. #}
{% set concept = cdm.table("concept", "concept_id", "vocabulary_id", "concept_code") %}
SELECT icd.concept_code, snomed.concept_id
FROM {{ concept }} icd
JOIN {{ cdm.table("concept_relationship", "concept_id_1", "concept_id_2", "relationship_id") }} r
    ON r.concept_id_1 = icd.concept_id AND r.relationship_id = 'Maps to'
JOIN {{ concept }} snomed ON snomed.concept_id = r.concept_id_2
WHERE icd.vocabulary_id = 'ICD9CM' AND snomed.vocabulary_id = 'SNOMED'
