{# From a field as written to the CDM's type. DuckDB's own casts will not do: they round 1.5 to 2,
   read 01/02/24 as the year 1, and pass over PM. The usual spelling is tested first, for speed. #}

{% macro text(field) -%}
{% if field.stored == "VARCHAR" %}{{ field.raw }}{% else %}CAST({{ field.raw }} AS VARCHAR){% endif %}
{%- endmacro %}

{# The typed value, or NULL if it is missing or bad. #}
{% macro parsed(field) %}
{% set value = text(field) %}
{% if field.conversion == "cast" %}
CAST({{ field.raw }} AS {{ db.sql_type(field.type) }})
{% elif field.conversion == "finite" %}
CASE WHEN isfinite({{ field.raw }}) THEN {{ field.raw }} END
{% elif field.conversion == "integer" %}
{{ whole_number(field, value) }}
{% elif field.conversion == "number" %}
{{ number("translate(" ~ value ~ ", ',.', '._')" if part.decimal_comma else value) }}
{% elif field.conversion == "time" %}
{{ moment(value, db.sql_type(field.type)) }}
{% elif field.conversion == "flag" %}
CASE WHEN NOT {{ is_missing(field) }} THEN trim({{ value }}) END
{% else %}
nullif({{ "trim(" ~ value ~ ")" if part.csv and part.csv.is_padded else value }}, '')
{% endif %}
{% endmacro %}

{% macro is_missing(field) -%}
upper(trim({{ text(field) }})) IN ({{ missing }})
{%- endmacro %}

{# R writes 100000 as 1e+05. From 12 digits on, that notation is a spreadsheet's rounding. #}
{% macro whole_number(field, value) %}
CASE
    {% if field.stored in ("DOUBLE", "FLOAT") %}
    WHEN abs({{ field.raw }}) >= {{ 2 ** 53 if field.stored == "DOUBLE" else 2 ** 24 }} THEN NULL
    {% endif %}
    WHEN CAST(TRY_CAST({{ value }} AS BIGINT) AS VARCHAR) = {{ value }} THEN TRY_CAST({{ value }} AS BIGINT)
    WHEN regexp_full_match({{ value }}, ' *[-+]?\d+(\.0*)? *') THEN TRY_CAST({{ value }} AS BIGINT)
    WHEN regexp_full_match({{ value }}, ' *-?[\d.]+[eE]\+?(0?\d|10) *')
        AND TRY_CAST({{ value }} AS DOUBLE) % 1 = 0 THEN TRY_CAST({{ value }} AS BIGINT)
END
{% endmacro %}

{% macro number(value) %}
CASE WHEN regexp_full_match({{ value }}, ' *[-+]?[\d.]+([eE](-\d+|\+?[012]?\d\d?))? *')
    THEN TRY_CAST({{ value }} AS DOUBLE) END
{% endmacro %}

{# A time keeps the clock as written, whatever its offset, so that it agrees with its date. #}
{% macro moment(value, type) %}
{% set days = ["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%Y%m%d"] + ([part.slash_dates] if part.slash_dates else []) %}
CASE
    WHEN {{ value }} >= '1' AND ({{ value }} LIKE '____-__-__' OR {{ value }} LIKE '____-__-__ __:__:__')
        THEN TRY_CAST({{ value }} AS {{ type }})
    WHEN regexp_matches({{ value }}, '^ *0000') THEN NULL
    WHEN regexp_full_match({{ value }}, ' *\d{4}[-/]\d\d?[-/]\d\d?([ T][\d:.]+(Z| UTC|[-+][\d:]+)?)? *')
        THEN TRY_CAST({{ value }} AS {{ type }})
    WHEN regexp_full_match({{ value }}, ' *\d{8} *')
        THEN CAST(try_strptime({{ value }}, '%Y%m%d') AS {{ type }})
    WHEN regexp_matches({{ value }}, '^ *(\d{4}-|\d{8} |\d\d?(\W\d\d?\W|\W?[A-Za-z]{3}\W?)\d{4})')
        THEN CAST(try_strptime({{ value }}, [
            {% for day in days %}
            '{{ day }}', '{{ day }} %H:%M', '{{ day }} %H:%M:%S', '{{ day }} %I:%M:%S %p',
            {% endfor %}
            '%d%b%Y:%H:%M:%S'
        ]) AS {{ type }})
END
{% endmacro %}

{# Two stray quotes make one text of all the rows between them. #}
{% macro swallows_rows(field) %}
CASE WHEN contains({{ field.raw }}, chr(10)) THEN
    regexp_matches({{ field.raw }}, '\n-?\d+[,;|\t]')
    AND len(string_split({{ field.raw }}, {{ db.literal(part.csv.separator) }})) >= {{ part.width }} END
{% endmacro %}

{# The typed value; `otherwise` stands in for a bad one. #}
{% macro checked(field, otherwise) %}
{% if field.conversion == "text" and part.quoting and not part.holds_prose %}
CASE WHEN {{ swallows_rows(field) }} THEN {{ otherwise }} ELSE {{ parsed(field) }} END
{% elif field.conversion in ("cast", "text", "flag") %}
{{ parsed(field) }}
{% else %}
coalesce({{ parsed(field) }}, CASE WHEN NOT {{ is_missing(field) }} THEN {{ otherwise }} END)
{% endif %}
{% endmacro %}
