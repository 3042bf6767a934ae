SELECT a.ancestor_concept_id, a.descendant_concept_id
FROM {{ cdm.table("concept_ancestor", "ancestor_concept_id", "descendant_concept_id") }} a
JOIN {{ wanted }} w ON w.concept_id = a.ancestor_concept_id
