{# Each item of a score counts once, with the most points that any condition earns for it. #}
{% set personal = {
    "chads2": "CASE WHEN age >= 75 THEN 1 ELSE 0 END",
    "chads2vasc": "CASE WHEN age >= 75 THEN 2 WHEN age >= 65 THEN 1 ELSE 0 END
        + CASE WHEN gender_concept_id = 8532 THEN 1 ELSE 0 END",
}.get(analysis.subject) %}
SELECT row_id, SUM(points) AS value
FROM (
    SELECT m.row_id, MAX(p.points) AS points
    FROM ({{ matches }}) m
    JOIN {{ points }} p ON p.concept_id = m.concept_id
    GROUP BY m.row_id, p.item
{% if personal %}
    UNION ALL
    SELECT row_id, {{ personal }} FROM oe_population
{% endif %}
) items
GROUP BY row_id
