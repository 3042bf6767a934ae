{# The cells of all analyses in one table. The first SELECT stands alone if there is none. #}
{% from "macros/dialect.sql" import real_number %}
SELECT 0 AS analysis, row_id, 0 AS concept_id, 0 AS detail_id, {{ real_number(0) }} AS value
FROM oe_population
WHERE 1 = 0
{% for analysis, cells in parts %}
UNION ALL
SELECT
    {{ loop.index0 }},
    row_id,
    {{ "concept_id" if "concept_id" in analysis.split_by else 0 }},
    {{ "detail_id" if "detail_id" in analysis.split_by else 0 }},
    {{ real_number(1 if analysis.is_binary else "value") }}
FROM ({{ cells }}) c
{% endfor %}
