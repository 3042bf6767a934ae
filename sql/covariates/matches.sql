{# The records that count for an analysis, each paired with the entries whose window it is in.
   Concept 0 means "unmapped", and counts only for a named covariate. #}
{% from "macros/covariates.sql" import filtered, is_number, unit_of %}
{% from "macros/dialect.sql" import days_between, real_number %}
{% from "macros/windows.sql" import in_window %}
{% set has_numbers = analysis.summary in ("first", "last", "min", "max", "mean") %}
{% set has_coded_values = analysis.kind == "value_concepts" or analysis.summary == "value_concept" %}
{% if conversions %}
SELECT
    row_id, concept_id,
    {{ "start_date, moment," if analysis.is_ordered else "" }}
    COALESCE(c.new_unit, m.detail_id) AS detail_id,
    COALESCE(m.value * c.factor + c.term, m.value) AS value
FROM (
{% endif %}
SELECT
    e.row_id,
{% if analysis.has_units %}
    {{ unit_of("r", unit_spellings, db) }} AS detail_id,
{% elif has_coded_values %}
    r.value_as_concept_id AS detail_id,
{% elif analysis.summary == "provider_specialty" %}
    p.specialty_concept_id AS detail_id,
{% elif analysis.kind == "range_groups" %}
    CASE
        WHEN r.value_as_number < r.range_low THEN 1
        WHEN r.value_as_number > r.range_high THEN 3
        ELSE 2
    END AS detail_id,
{% endif %}
{% if has_numbers %}
    r.value_as_number AS value,
{% elif analysis.summary == "days_since" %}
    {{ days_between("r.start_date", "e.index_date") }} AS value,
{% endif %}
{% if analysis.is_ordered %}
    r.start_date,
    r.{{ domain.datetime if domain else "start_datetime" }} AS moment,
{% endif %}
    r.concept_id
FROM oe_population e
JOIN {{ records }} r ON r.person_id = e.person_id
{% if analysis.summary == "provider_specialty" %}
JOIN {{ cdm.table("provider", "provider_id", "specialty_concept_id") }} p
    ON p.provider_id = r.provider_id AND p.specialty_concept_id <> 0
{% endif %}
WHERE {{ in_window(analysis.window, "r", "e") }}
{% if not analysis.named %}
    AND r.concept_id <> 0
{% endif %}
{% if has_numbers or analysis.kind == "range_groups" %}
    AND {{ is_number("r.value_as_number") }}
{% endif %}
{% if analysis.kind == "range_groups" %}
    AND {{ is_number("r.range_low") }} AND {{ is_number("r.range_high") }}
{% endif %}
{% if has_coded_values %}
    AND r.value_as_concept_id <> 0
{% endif %}
{{ filtered("r.concept_id", analysis, wanted) }}
{% if conversions %}
) m
LEFT JOIN (VALUES
    {% for unit, new_unit, factor, term in conversions %}
    ({{ unit }}, {{ new_unit }}, {{ real_number("'%r'" % factor) }}, {{ real_number("'%r'" % term) }}){{ "" if loop.last else "," }}
    {% endfor %}
) c (unit, new_unit, factor, term) ON c.unit = m.detail_id
{% endif %}
