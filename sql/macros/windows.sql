{% from "macros/dialect.sql" import add_days, add_hours %}

{# `value` lies in the range; a null end is open. #}
{% macro within(value, range) -%}
{{ value }} IS NOT NULL
{%- if range[0] is not none %} AND {{ value }} >= {{ range[0] }}{% endif %}
{%- if range[1] is not none %} AND {{ value }} <= {{ range[1] }}{% endif %}
{%- endmacro %}

{# The record lies in the window around the entry. Both ends count. #}
{% macro in_window(window, record, entry) -%}
{% set first, last = window.span %}
{% set unit = "datetime" if window.hours else "date" %}
{% set add = add_hours if window.hours else add_days %}
{% set index = entry ~ ".index_" ~ unit %}
{{ record }}.start_{{ unit }} IS NOT NULL
{%- if first is not none %}
 AND {{ record }}.{{ "end" if window.overlaps else "start" }}_{{ unit }} >= {{ add(index, first) }}
{%- endif %}
{%- if last is not none %}
 AND {{ record }}.start_{{ unit }} <= {{ add(index, last) }}
{%- endif %}
{%- endmacro %}
