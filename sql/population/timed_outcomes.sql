{# An outcome without a time, on a day that only touches the time at risk, leaves it open. #}
SELECT * FROM {{ entries }} WHERE label = 1 OR unclear_outcome IS NULL
