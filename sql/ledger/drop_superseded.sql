DELETE FROM {{ store.table(table) }} AS earlier
WHERE run_id IN ({{ runs }})
    AND EXISTS (
        SELECT 1 FROM oe_rescored later
        WHERE later.model = earlier.model
            AND later.subject_id = earlier.subject_id
            AND later.cohort_start_date = earlier.cohort_start_date
    )
