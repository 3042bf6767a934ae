{# A covariate's window may end after day 0. Until it has, the entry cannot be scored. #}
{% from "macros/dialect.sql" import add_days %}
SELECT *
FROM {{ entries }}
WHERE {{ add_days("index_date", last_day) }} <= {{ db.literal(cdm.as_of) }}
