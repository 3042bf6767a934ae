{# All that differs between engines. #}

{% macro add_days(day, days) -%}
({{ day }} + CAST({{ days }} AS INTEGER))
{%- endmacro %}

{% macro add_hours(moment, hours) -%}
({{ moment }} + INTERVAL '{{ hours }}' HOUR)
{%- endmacro %}

{% macro days_between(earlier, later) -%}
({{ later }} - {{ earlier }})
{%- endmacro %}

{% macro year(day) -%}
CAST(EXTRACT(YEAR FROM {{ day }}) AS INTEGER)
{%- endmacro %}

{% macro month(day) -%}
CAST(EXTRACT(MONTH FROM {{ day }}) AS INTEGER)
{%- endmacro %}

{% macro real_number(value) -%}
CAST({{ value }} AS DOUBLE PRECISION)
{%- endmacro %}
