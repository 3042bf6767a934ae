{# Entries are numbered in order of date within each person. #}
SELECT *
FROM {{ entries }}
WHERE entry_id IN (SELECT MIN(entry_id) FROM {{ entries }} GROUP BY person_id)
