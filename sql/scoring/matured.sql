{# The latest entries whose whole time at risk lies before the end of the site's data. Taking a
   case as soon as it occurs, and a non-case only later, would overstate the risk. #}
SELECT *
FROM ({% include "population/followed.sql" %}) followed
WHERE planned_end <= (
    SELECT MAX(observation_period_end_date)
    FROM {{ cdm.table("observation_period", "observation_period_end_date") }} o
)
    AND (label = 1 OR unclear_outcome IS NULL)
{# What is still running ends on the scoring date, as far as can be seen. #}
{% if "end" in (outcome.start_anchor, outcome.end_anchor) %}
    AND end_date < {{ db.literal(cdm.as_of) }}
{% endif %}
{% if outcome.span[1] is none %}
    AND period_end < {{ db.literal(cdm.as_of) }}
{% endif %}
{% if after %}
    AND index_date > {{ db.literal(after) }}
{% endif %}
ORDER BY index_date DESC, entry_id
LIMIT {{ at_most }}
