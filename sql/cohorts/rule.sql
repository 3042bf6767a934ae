{# The entries that meet an inclusion rule, or do not meet an exclusion rule. #}
{% from "macros/dialect.sql" import add_days, year %}
{% from "macros/windows.sql" import in_window, within %}

{% macro meeting(rule) %}
{% if rule.any_of %}
    {% for alternative in rule.any_of %}
    {{ meeting(alternative) }} {{ "UNION ALL" if not loop.last }}
    {% endfor %}
{% elif rule.is_event %}
    SELECT e.entry_id
    FROM {{ entries }} e
    {{ "LEFT" if rule.fewest == 0 }} JOIN {{ events.records(rule, window=rule) }} r
        ON r.person_id = e.person_id AND {{ in_window(rule, "r", "e") }}
    GROUP BY e.entry_id
    HAVING {{ within("COUNT(r.person_id)", (rule.fewest, rule.at_most)) }}
{% else %}
    SELECT entry_id
    FROM {{ entries }}
    {% if rule.age %}
    WHERE {{ within("age", rule.age) }}
    {% elif rule.gender %}
    WHERE gender_concept_id = {{ 8532 if rule.gender == "female" else 8507 }}
    {% elif rule.years %}
    WHERE {{ within(year("index_date"), rule.years) }}
    {% else %}
    WHERE period_start <= {{ add_days("index_date", rule.observed[0]) }}
        AND period_end >= {{ add_days("index_date", rule.observed[1]) }}
    {% endif %}
{% endif %}
{% endmacro %}

SELECT *
FROM {{ entries }} candidate
WHERE {{ "NOT" if excludes }} EXISTS (
    SELECT 1 FROM ({{ meeting(rule) }}) met WHERE met.entry_id = candidate.entry_id
)
