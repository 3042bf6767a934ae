{# All entries of the persons whose seeded hash is lowest: the same persons on every engine,
   whatever their labels. A larger sample contains a smaller one. #}
{% from "macros/dialect.sql" import seeded_hash %}
SELECT *
FROM {{ entries }}
WHERE person_id IN (
    SELECT person_id
    FROM (SELECT DISTINCT person_id FROM {{ entries }}) p
    ORDER BY {{ seeded_hash("person_id", seed) }}
    LIMIT {{ persons }}
)
