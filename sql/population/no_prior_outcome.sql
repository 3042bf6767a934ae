{# An outcome between the entry and a late start of the time at risk is prior too. #}
{% from "macros/dialect.sql" import add_days %}
SELECT *
FROM {{ entries }}
WHERE last_prior_outcome IS NULL
{% if settings.lookback is not none %}
    OR last_prior_outcome <= {{ add_days("index_date", -settings.lookback) }}
{% endif %}
