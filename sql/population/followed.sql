{# Every entry needs one observed day at risk; the study may ask for more. #}
{% from "macros/dialect.sql" import days_between %}
SELECT *
FROM {{ entries }}
WHERE risk_end >= risk_start
{% if settings.short_follow_up != "keep" %}
    AND (
    {% if settings.min_time_at_risk is none %}
        risk_end = planned_end
    {% else %}
        {{ days_between("risk_start", "risk_end") }} >= {{ settings.min_time_at_risk }}
    {% endif %}
    {% if settings.short_follow_up == "drop_non_cases" %}
        OR label = 1
    {% endif %}
    )
{% endif %}
