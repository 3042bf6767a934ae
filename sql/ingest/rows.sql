{# A file's rows, typed. It fails at a bad value, which first_fault.sql then finds. #}
{% import "ingest/scan.sql" as file with context %}
{% import "ingest/values.sql" as value with context %}
SELECT
{% for field in part.fields %}
    {{ value.checked(field, "error('bad value')") }} AS {{ db.quote(field.name) }},
{% endfor %}
FROM {{ file.scan() }} AS file
{% if part.csv %}
WHERE CASE WHEN NOT {{ file.is_filled() }} THEN false
    WHEN {{ file.misshapen() }} THEN error('bad row') ELSE true END
{% endif %}
