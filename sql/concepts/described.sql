SELECT
    c.concept_id,
    c.concept_name,
    COALESCE(c.standard_concept, '') <> '' OR {{ not cdm.has_column("concept", "standard_concept") }}
FROM {{ cdm.table("concept", "concept_id", optional=["concept_name", "standard_concept"]) }} c
JOIN {{ wanted }} w ON w.concept_id = c.concept_id
