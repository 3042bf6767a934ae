{# The latest entries whose whole time at risk lies before the end of the site's data. Taking a
   case as soon as it occurs, and a non-case only later, would overstate the risk. #}
SELECT *
FROM ({% include "population/followed.sql" %}) followed
WHERE planned_end <= (
    SELECT MAX(observation_period_end_date)
    FROM {{ cdm.table("observation_period", "observation_period_end_date") }} o
)
{% if after %}
    AND index_date > {{ db.literal(after) }}
{% endif %}
ORDER BY index_date DESC, entry_id
LIMIT {{ at_most }}
