{# A file's rows as they are written. #}

{% macro scan() %}
{% if part.csv %}
read_csv(
    {{ paths[0] }}, auto_detect = false, header = false, hive_partitioning = false,
    skip = {{ part.csv.skip }}, delim = {{ db.literal(part.csv.separator) }},
    compression = '{{ "gzip" if part.source.is_gzip else "none" }}',
    max_line_size = {{ max_row_bytes }}, buffer_size = {{ 2 * max_row_bytes }},
    {% if part.quoting %}
    {# With strict_mode or parallel off, DuckDB takes an unclosed quote for the end of the file. #}
    quote = '"', escape = '"', strict_mode = true, parallel = true,
    {% else %}
    {# On Windows, Athena's CPT4 tool appends lines that end in CRLF, which only the lenient reader
       takes. No field reads as NULL and a spare column follows, so `misshapen` sees the width. #}
    quote = '', escape = '', strict_mode = false, null_padding = true, nullstr = chr(1),
    {% endif %}
    columns = {
        {% for i in range(part.width if part.quoting else part.width + 1) %}c{{ i }}: 'VARCHAR', {% endfor %}
    }
)
{% else %}
read_parquet([{{ paths | join(", ") }}], hive_partitioning = false, binary_as_string = true)
{% endif %}
{% endmacro %}

{% macro misshapen() %}
{% if part.csv and not part.quoting %}
(c{{ part.width - 1 }} IS NULL OR c{{ part.width }} IS NOT NULL)
{% else %}
false
{% endif %}
{% endmacro %}

{# A spreadsheet saves an empty row as bare separators. #}
{% macro is_filled() %}
{% if part.csv %}
CASE WHEN c0 >= '0' THEN true
    ELSE trim(concat({% for i in range(part.width) %}c{{ i }}, {% endfor %}'')) <> '' END
{% else %}
true
{% endif %}
{% endmacro %}
