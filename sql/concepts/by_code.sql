{# Vocabularies are matched in any letter case; codes, where case can matter, as typed. #}
SELECT w.written, c.concept_id
FROM {{ wanted }} w
JOIN {{ cdm.table("concept", "concept_id", "vocabulary_id", "concept_code") }} c
    ON c.concept_code = w.code AND LOWER(c.vocabulary_id) = LOWER(w.vocabulary)
