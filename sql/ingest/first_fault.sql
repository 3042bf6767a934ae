{# The first record with a fault, and the position of its field; -1 if it has the wrong width. #}
{% import "ingest/scan.sql" as file with context %}
{% import "ingest/values.sql" as value with context %}
SELECT oe_record, CASE
    WHEN {{ file.misshapen() }} THEN -1
{% for field in part.fields %}
    WHEN {{ value.checked(field, "NULL") }} IS NULL AND NOT {{ value.is_missing(field) }}
        OR contains({{ value.text(field) }}, chr(0)) THEN {{ loop.index0 }}
{% endfor %}
END AS oe_position
FROM (SELECT row_number() OVER () AS oe_record, * FROM {{ file.scan() }}) AS file
WHERE oe_position IS NOT NULL AND {{ file.is_filled() }}
ORDER BY oe_record
LIMIT 1
