SELECT *
FROM {{ entries }} e
WHERE NOT EXISTS (
    SELECT 1 FROM oe_scored s WHERE s.subject_id = e.person_id AND s.cohort_start_date = e.index_date
)
