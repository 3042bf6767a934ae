{# Conditions on a concept: the group's `include` and `exclude`, and what a model uses. #}
{% macro filtered(concept, analysis, wanted) -%}
{% if analysis.include %}
    AND {{ concept }} IN (SELECT concept_id FROM oe_concept WHERE set_id = {{ analysis.include.set_id }})
{% endif %}
{% if analysis.exclude %}
    AND NOT EXISTS (
        SELECT 1 FROM oe_concept x
        WHERE x.set_id = {{ analysis.exclude.set_id }} AND x.concept_id = {{ concept }}
    )
{% endif %}
{% if wanted %}
    AND {{ concept }} IN (SELECT concept_id FROM {{ wanted }})
{% endif %}
{%- endmacro %}

{# Not NULL, NaN or infinite, and small enough for the matrix even after a change of unit. #}
{% macro is_number(value) -%}
{{ value }} BETWEEN -1e20 AND 1e20
{%- endmacro %}

{# The record's unit: its concept, else what its source text spells, else 0. #}
{% macro unit_of(record, spellings, db) -%}
COALESCE(NULLIF({{ record }}.unit_concept_id, 0),
{% if spellings %}
    CASE TRIM({{ record }}.unit_source_value)
    {% for word, unit in spellings.items() %} WHEN {{ db.literal(word) }} THEN {{ unit }}{% endfor %}
    END,
{% endif %}
    0)
{%- endmacro %}
