{% from "macros/dialect.sql" import days_between %}
SELECT *
FROM {{ entries }}
WHERE {{ days_between("period_start", "index_date") }} >= {{ settings.washout }}
