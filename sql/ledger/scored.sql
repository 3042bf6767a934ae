SELECT subject_id, cohort_start_date
FROM {{ store.table("prediction") }}
WHERE run_id IN ({{ runs }}) AND model = {{ db.literal(model) }}
