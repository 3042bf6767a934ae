SELECT a.place, p.model, p.risk, p.run_id
FROM {{ store.table("prediction") }} p
JOIN oe_asked a ON a.subject_id = p.subject_id AND a.cohort_start_date = p.cohort_start_date
WHERE p.run_id IN ({{ runs }})
