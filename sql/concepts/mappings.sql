{# What each concept maps to or, in reverse, what maps to it. #}
{% set near, far = ("concept_id_2", "concept_id_1") if reverse else ("concept_id_1", "concept_id_2") %}
SELECT r.{{ near }}, r.{{ far }}
FROM {{ cdm.table("concept_relationship", "concept_id_1", "concept_id_2", "relationship_id",
                  "invalid_reason") }} r
JOIN {{ wanted }} w ON w.concept_id = r.{{ near }}
WHERE r.relationship_id = 'Maps to' AND COALESCE(r.invalid_reason, '') = ''
