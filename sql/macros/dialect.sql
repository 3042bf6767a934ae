{# All that differs between engines. #}

{% macro add_days(day, days) -%}
({{ day }} + CAST({{ days }} AS INTEGER))
{%- endmacro %}

{% macro add_hours(moment, hours) -%}
({{ moment }} + INTERVAL '{{ hours }}' HOUR)
{%- endmacro %}

{% macro days_between(earlier, later) -%}
{% if dialect == "spark" %}
DATEDIFF({{ later }}, {{ earlier }})
{%- else %}
({{ later }} - {{ earlier }})
{%- endif %}
{%- endmacro %}

{% macro year(day) -%}
CAST(EXTRACT(YEAR FROM {{ day }}) AS INTEGER)
{%- endmacro %}

{% macro month(day) -%}
CAST(EXTRACT(MONTH FROM {{ day }}) AS INTEGER)
{%- endmacro %}

{% macro real_number(value) -%}
CAST({{ value }} AS {{ "DOUBLE" if dialect == "spark" else "DOUBLE PRECISION" }})
{%- endmacro %}

{# Text that sorts at random, and alike on every engine. #}
{% macro seeded_hash(id, seed) -%}
MD5(CONCAT('{{ seed }}:', {{ id }})){{ ' COLLATE "C"' if dialect == "postgresql" }}
{%- endmacro %}

{# The caller's rows, with a number that rises in this order but may have gaps. On Spark,
   ROW_NUMBER would bring all rows to one executor. #}
{% macro numbered(name, order) -%}
{% if dialect == "spark" %}
SELECT MONOTONICALLY_INCREASING_ID() AS {{ name }}, * FROM ({{ caller() }} ORDER BY {{ order }}) n
{% else %}
SELECT ROW_NUMBER() OVER (ORDER BY {{ order }}) AS {{ name }}, * FROM ({{ caller() }}) n
{% endif %}
{%- endmacro %}
