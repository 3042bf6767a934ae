{# Which of the wanted concepts the site records at all, itself or through a descendant. #}
SELECT w.concept_id
FROM {{ wanted }} w
{% if grouped %}
WHERE EXISTS (
    SELECT 1
    FROM {{ cdm.table("concept_ancestor", "ancestor_concept_id", "descendant_concept_id") }} a
    WHERE a.ancestor_concept_id = w.concept_id
        AND EXISTS (SELECT 1 FROM {{ records }} r WHERE r.concept_id = a.descendant_concept_id)
)
{% else %}
WHERE EXISTS (SELECT 1 FROM {{ records }} r WHERE r.concept_id = w.concept_id)
{% endif %}
